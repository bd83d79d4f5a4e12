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

	// UrgentRuns is where merges stop waiting for spare bandwidth.
	UrgentRuns     = 24
	urgentGarbage  = 0.35
	pacedRuns      = 40 // from here, and from pacedGarbage, writers are slowed
	pacedGarbage   = 0.45
	slowestGarbage = 0.75 // short of the bound, since a merge frees nothing until it ends
	crowdedRuns    = 50   // from here a short merge may run beside a long one
	// Garbage can appear all at once, so it slows writers to a trickle but never stops them.
	maxGarbageDebt = 0.85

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
	order := []func() *Plan{t.pickForDepth, t.pickForValue, t.pickNeighbours}
	if (t.Spare || t.Squeezed) && t.Runs() <= pacedRuns {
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
	urgent := t.Cramped || t.garbageRatio() >= urgentGarbage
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
	repaid := float64(p.toll) * bytesPerRequest / p.cost()
	switch {
	case urgent && freed >= 1.0/levelRatio, t.Squeezed && p.Bottom && p.garbage > 0:
		return 3*tier + freed
	case repaid >= 1 && (p.Bottom || len(p.Inputs) > 1):
		return 2*tier + min(repaid, MaxRuns) + float64(len(p.Inputs))
	case t.Spare && (freed >= 0.25 || (p.Bytes-p.largest)*levelRatio >= p.largest):
		return tier + float64(len(p.Inputs)) + freed
	case t.Spare && t.Cramped && p.Bottom: // the estimate may be far too low, and writers have nothing to lose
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
				if len(tables) > 1 && table.DeadBytes+table.ShadowBytes+table.Toll > 0 {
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
		if depth < UrgentRuns {
			break
		}
		if p := t.bestForDepth(slice, depth); p != nil {
			return p
		}
	}
	if runs := t.Runs(); runs >= UrgentRuns && len(t.Running) == 0 { // a staircase across the slices
		return t.bestForDepth(keys.Span{}, runs)
	}
	return nil
}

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
	if depth >= MaxRuns-minWidth {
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

// pickNeighbours joins a row of small tables, which ascending keys and small flushes leave
// behind. It is cheap, and keeps the manifest small, so it does not wait for spare bandwidth.
func (t *Tree) pickNeighbours() *Plan {
	for _, slice := range Slices(t.Fences) {
		for level := range t.Levels {
			tables, row := t.overlapping(level, slice), 0
			for i := 0; i <= len(tables); i++ {
				if i < len(tables) && tables[i].Bytes < t.SmallTableBytes && row < maxNeighbours {
					row++
					continue
				}
				if row >= minNeighbours {
					if p := &t.plans(level, tables[i-row:i])[0]; t.fits(p) {
						return p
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
	if blocked = t.conflicts(p); blocked || len(p.Inputs) == 0 {
		return nil, blocked
	}
	return p, false
}
