package compaction

import (
	"cmp"
	"math"
	"slices"

	"github.com/sluice/sluice/internal/keys"
)

const (
	// MaxRuns bounds the sorted runs. Filters keep their false positives near 1% in total.
	MaxRuns = 64

	// From UrgentRuns merges stop waiting for spare bandwidth, and from PacedRuns writers are slowed.
	UrgentRuns, PacedRuns = 24, 26
	// From CrowdedRuns a short merge runs beside a long one, however few runs it takes.
	CrowdedRuns = 40
	// These take their places while scans pay an operation for each run.
	scannedUrgentRuns, ScannedPacedRuns, scannedCrowdedRuns = 5, 6, 8
	// To keep an ingest's runs under CrowdedRuns merges become urgent sooner, but from no fewer than this.
	minUrgentRuns = 12

	// An urgent merge takes at least this many runs while the bounds allow: fewer would be rewritten too often.
	minWidth      = 4
	nearLimitRuns = MaxRuns - 2*minWidth
	// Beside long merges run at most maxShort that are each this many times shorter.
	shorter, maxShort = 8, 2
)

// underScans returns a number of runs between the usual one and that for the heaviest scans.
func (t *Tree) underScans(usual, scanned int) int {
	return usual - int(math.Round(t.ScanLoad*float64(usual-scanned)))
}

func (t *Tree) urgentRuns() int {
	forScans, forIngests := t.underScans(UrgentRuns, scannedUrgentRuns), max(CrowdedRuns-t.IncomingRuns, minUrgentRuns)
	return min(forScans, forIngests, cmp.Or(t.WantedRuns, UrgentRuns))
}

// pickForRuns relieves the deepest slice that it can. A merge that was broken off goes first.
func (t *Tree) pickForRuns() *Plan {
	deep := slices.DeleteFunc(slices.Clone(t.sums().slices), func(s slice) bool { return len(s.runs) < t.urgentRuns() })
	slices.SortStableFunc(deep, func(a, b slice) int { return cmp.Compare(b.urgency(), a.urgency()) })
	for _, s := range deep {
		if p := t.bestForRuns(s); p != nil {
			return p
		}
	}
	if t.Runs() < t.urgentRuns() || len(t.Running) > 0 {
		return nil
	}
	// No slice is deep, so the tables form a staircase across the slices.
	all := slice{Span: keys.Span{}}
	for level, tables := range t.Levels {
		if len(tables) > 0 {
			all.add(level, tables)
		}
	}
	return t.bestForRuns(all)
}

func (s *slice) urgency() int {
	if s.unfinished {
		return len(s.runs) + minWidth
	}
	return len(s.runs)
}

// bestForRuns returns the merge that s needs, if it may start now.
func (t *Tree) bestForRuns(s slice) *Plan {
	width, maxBytes := t.urgentShape(len(s.runs))
	if !s.hasRow(width, maxBytes) {
		return nil
	}
	if len(s.runs) >= nearLimitRuns { // any relief will do
		return t.mostRunsPerByte(s, maxBytes, func(p *Plan) bool { return len(p.Inputs) >= width })
	}
	// A part of the best merge is no substitute for it: that part would only be merged again.
	best := t.mostRunsPerByte(s, anySize, func(p *Plan) bool { return len(p.Inputs) >= width && p.whole })
	if best == nil || best.Bytes > maxBytes {
		return nil
	}
	return best
}

// mostRunsPerByte returns the allowed merge that removes the most runs and garbage for each byte moved.
func (t *Tree) mostRunsPerByte(s slice, maxBytes int64, allowed func(*Plan) bool) (best *Plan) {
	var bestValue float64
	for _, r := range s.runs {
		for _, seed := range r.seeds() {
			plans := t.plans(r.level, seed, maxBytes)
			for i := range plans {
				p := &plans[i]
				if !allowed(p) || !t.fits(p) {
					continue
				}
				gain := float64(len(p.Inputs)-1)/MaxRuns + float64(p.garbage())/float64(max(p.Bytes-p.garbage(), p.largestLevel))
				if value := gain / p.cost(); value > bestValue {
					best, bestValue = p, value
				}
			}
		}
	}
	return best
}

// hasRow reports whether so many neighbouring runs of s hold at most maxBytes. It saves making plans that cannot be chosen.
func (s *slice) hasRow(width int, maxBytes int64) bool {
	var bytes int64
	for i, r := range s.runs {
		bytes += r.bytes
		if i >= width {
			bytes -= s.runs[i-width].bytes
		}
		if i+1 >= width && bytes <= maxBytes {
			return true
		}
	}
	return false
}

// urgentShape returns the fewest runs and the most bytes that a merge may take now, in a slice so deep.
func (t *Tree) urgentShape(depth int) (width int, maxBytes int64) {
	width = minWidth
	if depth >= nearLimitRuns || t.urgentRuns() < 2*minWidth && !t.busy() {
		width = 2
	}
	if !t.busy() {
		return width, anySize
	}
	// Merges share the bandwidth, so a second long one would only delay the first.
	for _, other := range t.Running {
		maxBytes = max(maxBytes, other.Bytes/shorter)
	}
	if depth < t.underScans(CrowdedRuns, scannedCrowdedRuns) {
		width = t.urgentRuns() // it can wait until it is as wide as any
	}
	return width, maxBytes
}

// seeds returns r's tables, and if a merge was broken off within it, those that it had yet to read.
func (r run) seeds() [][]*Table {
	if i := slices.IndexFunc(r.tables, func(t *Table) bool { return t.Trimmed }); i > 0 {
		return [][]*Table{r.tables, r.tables[i:]}
	}
	return [][]*Table{r.tables}
}
