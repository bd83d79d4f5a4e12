package compaction

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/internal/keys"
)

const (
	// MaxRuns bounds the sorted runs. Filters keep their false positives near 1% in total.
	MaxRuns = 64
	// MaxGarbage bounds overwritten and deleted data, as a multiple of live data.
	// Writes already in memtables when it is reached come on top.
	MaxGarbage = 1.0

	// From UrgentRuns, or urgentGarbage, merges stop waiting for spare bandwidth.
	UrgentRuns    = 24
	urgentGarbage = 0.35
	// PacedRuns is where writers begin to be slowed. To keep an ingest's runs under it,
	// merges become urgent sooner, but from no fewer than minUrgentRuns.
	PacedRuns     = 40
	minUrgentRuns = 8
	crowdedRuns   = 50 // from here a short merge may run beside a long one

	levelRatio      = 12
	minWidth        = 4 // runs in an urgent merge: fewer would be rewritten too often
	minNeighbours   = 8
	maxNeighbours   = 256
	bytesPerRequest = 256 << 10
)

// Pick returns the most useful merge that can start now, or nil.
func Pick(t *Tree) *Plan {
	if len(t.Running) > 0 {
		return t.pickForDepth()
	}
	// With bandwidth to spare, the cheapest relief would only be rewritten again soon after.
	order := []func() *Plan{t.pickForDepth, t.pickForValue, func() *Plan { return PickNeighbours(t, minNeighbours) }}
	if (t.SpareBandwidth || t.ShortForMerges) && t.Runs() <= PacedRuns {
		order[0], order[1] = order[1], order[0]
	}
	for _, pick := range order {
		if p := pick(); p != nil {
			return p
		}
	}
	return nil
}

func (t *Tree) pickForValue() *Plan {
	urgent := t.Full || t.garbageRatio() >= urgentGarbage
	var best *Plan
	var bestValue float64
	for p := range t.candidates {
		if value := t.value(&p, urgent); value > bestValue && t.fits(&p) {
			best, bestValue = &p, value
		}
	}
	return best
}

// value ranks the merges that are worth making, and is 0 for the others.
func (t *Tree) value(p *Plan, urgent bool) float64 {
	const tier = 1000 // more than any value within a tier
	freed := float64(p.garbage) / float64(p.Bytes)
	repaid := float64(p.extraReads) * bytesPerRequest / p.cost()
	newerBytes := p.Bytes - p.largest
	switch {
	case urgent && freed >= 1.0/levelRatio:
		return 3*tier + freed
	case t.ShortForMerges && p.Bottom && p.garbage > 0:
		return 3*tier + freed
	case repaid >= 1 && (p.Bottom || len(p.Inputs) > 1): // scans have read as much extra as it costs
		return 2*tier + min(repaid, MaxRuns) + float64(len(p.Inputs))
	case !t.SpareBandwidth:
		return 0
	case freed >= 0.25 || newerBytes*levelRatio >= p.largest:
		return tier + float64(len(p.Inputs)) + freed
	case t.Full && p.Bottom: // the estimate may be far too low, and writers have nothing to lose
		return freed
	}
	return 0
}

func (t *Tree) fits(p *Plan) bool {
	if t.TooLarge > 0 && p.Bytes >= t.TooLarge {
		return false
	}
	return p.Bytes-p.garbage <= t.FreeBytes || p.garbage == p.Bytes
}

// candidates yields the merges that start from one level of a slice, or from one table with something to gain.
func (t *Tree) candidates(yield func(Plan) bool) {
	for _, slice := range Slices(t.Fences) {
		for level := range t.Levels {
			tables := t.overlapping(level, slice)
			seeds := [][]*Table{tables}
			for i, table := range tables {
				if len(tables) > 1 && table.DeadBytes+table.ShadowBytes+table.ExtraReads > 0 {
					seeds = append(seeds, tables[i:i+1])
				}
			}
			for i := 0; i < len(seeds) && len(tables) > 0; i++ {
				for _, p := range t.plans(level, seeds[i]) {
					if !yield(p) {
						return
					}
				}
			}
		}
	}
}

// pickForDepth relieves the deepest slice that it can, by the merge that removes
// the most runs and garbage for each byte moved.
func (t *Tree) pickForDepth() *Plan {
	spans := Slices(t.Fences)
	slices.SortStableFunc(spans, func(a, b keys.Span) int { return cmp.Compare(t.depth(b), t.depth(a)) })
	for _, slice := range spans {
		depth := t.depth(slice)
		if depth < t.urgentRuns() {
			break
		}
		if p := t.bestForDepth(slice, depth); p != nil {
			return p
		}
	}
	if runs := t.Runs(); runs >= t.urgentRuns() && len(t.Running) == 0 { // a staircase across the slices
		return t.bestForDepth(keys.Span{}, runs)
	}
	return nil
}

func (t *Tree) urgentRuns() int { return min(max(PacedRuns-t.IncomingRuns, minUrgentRuns), UrgentRuns) }

func (t *Tree) bestForDepth(slice keys.Span, depth int) (best *Plan) {
	var bestValue float64
	for level := range t.Levels {
		tables := t.overlapping(level, slice)
		if len(tables) == 0 {
			continue
		}
		for _, p := range t.plans(level, tables) {
			if !t.mayStart(&p, depth) {
				continue
			}
			gain := float64(len(p.Inputs)-1)/MaxRuns + float64(p.garbage)/float64(max(p.Bytes-p.garbage, p.largest))
			if value := gain / p.cost(); value > bestValue {
				best, bestValue = &p, value
			}
		}
	}
	return best
}

// mayStart keeps merges from crowding each other: beside a long one, only a much
// shorter one starts, and only if new runs are piling up meanwhile.
func (t *Tree) mayStart(p *Plan, depth int) bool {
	const maxRunning, shorter = 3, 8
	width := minWidth
	if depth >= MaxRuns-2*minWidth {
		width = 2
	}
	if len(p.Inputs) < width || !t.fits(p) || len(t.Running) >= maxRunning {
		return false
	}
	var longest int64
	for _, other := range t.Running {
		longest = max(longest, other.Bytes)
	}
	return len(t.Running) == 0 || depth >= crowdedRuns && p.Bytes*shorter <= longest
}

// PickNeighbours joins a row of at least minRow small tables, which ascending keys and small
// flushes leave behind. It is cheap, and keeps the manifest small, so it does not wait for spare bandwidth.
func PickNeighbours(t *Tree, minRow int) *Plan {
	for _, slice := range Slices(t.Fences) {
		for level := range t.Levels {
			tables, row := t.overlapping(level, slice), 0
			for i := 0; i <= len(tables); i++ {
				if i < len(tables) && tables[i].Bytes < t.SmallTableBytes && row < maxNeighbours {
					row++
					continue
				}
				if row >= minRow {
					if plans := t.plans(level, tables[i-row:i]); len(plans) > 0 && t.fits(&plans[0]) {
						return &plans[0]
					}
				}
				row = 0
			}
		}
	}
	return nil
}

// PickAll returns the merge of everything that overlaps span. It returns nil if
// there is nothing, or if running merges are in the way, and then says which.
func PickAll(t *Tree, span keys.Span) (p *Plan, blocked bool) {
	p = &Plan{Span: span, Bottom: true}
	reach := span
	for level := len(t.Levels) - 1; level >= 0; level-- {
		if tables := t.overlapping(level, reach); len(tables) > 0 {
			if len(p.Inputs) == 0 {
				p.Span, p.High = tables[0].Span, level
			}
			p.add(level, tables)
			reach = reach.Union(p.Span)
		}
	}
	switch {
	case len(p.Inputs) == 0:
		return nil, false
	case t.conflicts(p):
		return nil, true
	}
	return p, false
}
