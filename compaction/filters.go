package compaction

import "math"

// A run whose filters are not in memory costs every point read an operation. So when the filters do not
// all fit, a few of the lowest runs are left to be read page by page, and the runs above those are merged
// down before their own filters outgrow the memory.
const (
	// minPagedRuns may be paged in any store. One more may be for each pagedGrowth-fold
	// growth beyond pagedFrom times what fits, or each byte would be rewritten too often.
	minPagedRuns           = 2
	pagedFrom, pagedGrowth = 4, 8
	urgentFilterFill       = 0.5
)

// FilterFill returns how full the memory for filters is with those of the upper runs, in the fullest slice.
func (t *Tree) FilterFill() (fill float64) {
	for _, s := range t.sums().slices {
		fill = max(fill, t.filterFill(s))
	}
	return fill
}

func (t *Tree) filterFill(s slice) float64 {
	if t.FilteredBytes == 0 || len(s.runs) <= t.pagedRuns() {
		return 0
	}
	var upper int64
	for _, r := range s.runs[t.pagedRuns():] {
		upper += r.bytes
	}
	return float64(upper) / float64(s.bytes) * t.timesFiltered()
}

// timesFiltered returns the store's size, as a multiple of what the filters in memory cover.
func (t *Tree) timesFiltered() float64 { return float64(t.sums().bytes) / float64(t.FilteredBytes) }

func (t *Tree) pagedRuns() int {
	return minPagedRuns + int(math.Log(max(t.timesFiltered()/pagedFrom, 1))/math.Log(pagedGrowth))
}

// pickForFilters merges the upper runs of the fullest slice into the paged ones.
func (t *Tree) pickForFilters() (best *Plan) {
	bestFill := urgentFilterFill
	for _, s := range t.sums().slices {
		if fill := t.filterFill(s); fill >= bestFill {
			if p := t.intoPaged(s); p != nil {
				best, bestFill = p, fill
			}
		}
	}
	return best
}

func (t *Tree) intoPaged(s slice) *Plan {
	highestPaged := s.runs[t.pagedRuns()-1].level
	// A level need not reach across the slice, so the widest is not always the top.
	var best *Plan
	var bestBytes int64
	for _, r := range s.runs[t.pagedRuns():] {
		for _, p := range t.plans(r.level, r.tables, anySize) {
			if p.Low > highestPaged || !p.whole {
				continue
			}
			if p.Bytes > bestBytes && t.fits(&p) {
				best, bestBytes = &p, p.Bytes
			}
			break
		}
	}
	return best
}
