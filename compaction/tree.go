package compaction

import (
	"slices"

	"github.com/sluice/sluice/internal/keys"
)

// Tree describes a store's tables and circumstances.
type Tree struct {
	Levels  [][]*Table // oldest first
	Fences  [][]byte
	Running []*Plan

	IncomingRuns int // that ingests are about to add

	FreeBytes       int64 // that a merge may fill
	TooLarge        int64 // if not 0, a merge of this size has not fitted, whatever its estimate
	Full            bool  // values are being refused for lack of space
	ShortForMerges  bool  // and even the room for merges is running out
	SpareBandwidth  bool  // writers are leaving the bandwidth idle
	GarbageFloor    int64 // garbage up to this much is never urgent
	SmallTableBytes int64 // neighbours under this size are worth joining
}

// Table describes a table.
type Table struct {
	Num   uint64
	Span  keys.Span
	Bytes int64

	DeadBytes   int64 // freed by rewriting it
	ShadowBytes int64 // freed by merging it with all that lies below
	ExtraReads  int64 // operations that readers would have saved by a merge
}

// Plan is a merge of tables from the levels Low to High into level Low.
type Plan struct {
	Inputs    [][]*Table // of each level that has any, newest first
	Span      keys.Span
	Low, High int
	Bottom    bool // nothing lies below Span
	Bytes     int64
	Done      float64 // how far it has run, from 0 to 1

	garbage, shadows, extraReads int64
	largest                      int64 // the bytes of the largest level
}

// Slices returns the spans between fences.
func Slices(fences [][]byte) []keys.Span {
	spans := make([]keys.Span, len(fences)+1)
	for i, fence := range fences {
		spans[i].End, spans[i+1].Start = fence, fence
	}
	return spans
}

func (t *Tree) overlapping(level int, span keys.Span) []*Table {
	from, to := keys.Overlapping(t.Levels[level], func(t *Table) keys.Span { return t.Span }, span)
	return t.Levels[level][from:to]
}

// depth counts the levels that overlap span.
func (t *Tree) depth(span keys.Span) (n int) {
	for level := range t.Levels {
		if len(t.overlapping(level, span)) > 0 {
			n++
		}
	}
	return n
}

// LargestSlice returns the bytes of the fullest slice: the most that one merge usually writes.
func (t *Tree) LargestSlice() (largest int64) {
	for _, slice := range Slices(t.Fences) {
		var bytes int64
		for level := range t.Levels {
			for _, table := range t.overlapping(level, slice) {
				bytes += table.Bytes
			}
		}
		largest = max(largest, bytes)
	}
	return largest
}

// plans returns the merges that start with seed, tables of one level, and take in
// one more level each. Whatever lies under a chosen table is chosen too, so no
// version ever sinks past an older one. It stops at tables that are being merged.
func (t *Tree) plans(level int, seed []*Table) (plans []Plan) {
	p := Plan{Span: seed[0].Span, High: level}
	for tables := seed; ; tables = t.overlapping(level, p.Span) {
		if len(tables) > 0 {
			p.add(level, tables)
			if t.conflicts(&p) {
				return plans
			}
			plans = append(plans, p)
		}
		if level == 0 {
			break
		}
		level--
	}
	bottom := &plans[len(plans)-1]
	bottom.Bottom, bottom.garbage = true, min(bottom.garbage+bottom.shadows, bottom.Bytes)
	return plans
}

func (p *Plan) add(level int, tables []*Table) {
	var bytes int64
	for _, t := range tables {
		bytes += t.Bytes
		p.garbage += t.DeadBytes
		p.shadows += t.ShadowBytes
		p.extraReads += t.ExtraReads
	}
	p.Inputs, p.Low = append(p.Inputs, tables), level
	p.Bytes += bytes
	p.largest = max(p.largest, bytes)
	p.Span = p.Span.Union(tables[0].Span).Union(tables[len(tables)-1].Span)
}

func (t *Tree) conflicts(p *Plan) bool { return slices.ContainsFunc(t.Running, p.Conflicts) }

// Conflicts reports whether two merges share keys and levels, so that they cannot run together.
func (p *Plan) Conflicts(other *Plan) bool {
	return p.Low <= other.High && other.Low <= p.High && p.Span.Overlaps(other.Span)
}

// cost is the bytes that p reads and writes.
func (p *Plan) cost() float64 { return float64(2*p.Bytes - p.garbage) }
