package compaction

import "iter"

const (
	levelRatio = 12
	// bytesPerRequest turns a merge's bytes into the operations that it takes from readers.
	bytesPerRequest = 256 << 10
)

// The reasons for a merge, from the weakest. Each outranks any score within the one before.
const (
	forSpareBandwidth = 1000 * (iota + 1)
	forExtraReads
	forGarbage
)

// pickForValue returns the merge that buys the most, if any is worth its cost.
func (t *Tree) pickForValue() (best *Plan) {
	urgent := t.garbageIsUrgent()
	if !urgent && !t.ShortForMerges && !t.SpareBandwidth && t.sums().extraReads == 0 {
		return nil
	}
	var bestValue float64
	for _, s := range t.sums().slices {
		for p := range t.candidates(s) {
			if value := t.value(&p, urgent); value > bestValue && t.fits(&p) {
				best, bestValue = &p, value
			}
		}
	}
	return best
}

// value ranks the merges that are worth making, and is 0 for the others.
func (t *Tree) value(p *Plan, urgent bool) float64 {
	freed := float64(p.garbage()) / float64(p.Bytes)
	repaid := float64(p.extraReads) * bytesPerRequest / p.cost()
	newerBytes := p.Bytes - p.largestLevel
	switch {
	case urgent && freed >= 1.0/levelRatio:
		return forGarbage + freed
	case t.ShortForMerges && p.Bottom && p.garbage() > 0:
		return forGarbage + freed
	case repaid >= 1 && p.whole && (p.Bottom || len(p.Inputs) > 1): // scans have read as much extra as it costs
		return forExtraReads + min(repaid, MaxRuns) + float64(len(p.Inputs))
	case !t.SpareBandwidth:
		return 0
	case freed >= 0.25 || newerBytes*levelRatio >= p.largestLevel:
		return forSpareBandwidth + float64(len(p.Inputs)) + freed
	case t.Full && p.Bottom: // the estimate may be far too low, and writers have nothing to lose
		return freed
	}
	return 0
}

// candidates yields the merges that start from one run of a slice, or from one table with something to gain.
func (t *Tree) candidates(s slice) iter.Seq[Plan] {
	return func(yield func(Plan) bool) {
		for _, r := range s.runs {
			seeds := r.seeds()
			for i, table := range r.tables {
				if len(r.tables) > 1 && table.DeadBytes+table.ShadowBytes+table.ExtraReads > 0 {
					seeds = append(seeds, r.tables[i:i+1])
				}
			}
			for _, seed := range seeds {
				for _, p := range t.plans(r.level, seed, anySize) {
					if !yield(p) {
						return
					}
				}
			}
		}
	}
}
