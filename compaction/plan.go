package compaction

import (
	"bytes"
	"math"
	"slices"

	"github.com/sluice/sluice/internal/keys"
)

// Plan is a merge of tables from the levels Low to High into level Low.
type Plan struct {
	Inputs    [][]*Table // of each level that has any, newest first
	Span      keys.Span
	Low, High int
	Bottom    bool // nothing lies below Span
	Bytes     int64
	Done      float64 // how far it has run, from 0 to 1

	levels                    []int // of Inputs
	dead, shadows, extraReads int64
	largestLevel              int64 // its bytes
	largestTables             int64 // the bytes of the largest table in each level
	// whole says that the next run down is larger than all the inputs together. Stopping
	// short of a smaller one would leave an output that is soon rewritten to take it in.
	whole bool
}

// anySize is the maxBytes of plans that may be as large as the tree.
const anySize = math.MaxInt64

// plans returns the merges that start with seed, tables of one level, and take in
// one more level each. Whatever lies under a chosen table is chosen too, so no
// version ever sinks past an older one. It stops at tables that are being merged.
func (t *Tree) plans(level int, seed []*Table, maxBytes int64) (plans []Plan) {
	p := Plan{whole: true, Inputs: make([][]*Table, 0, level+1), levels: make([]int, 0, level+1)}
	plans = make([]Plan, 0, level+1)
	for ; level >= 0; level-- {
		tables := seed
		if len(p.Inputs) > 0 {
			tables = t.overlapping(level, p.Span)
		}
		if len(tables) == 0 {
			continue
		}
		above := p.Bytes
		p.add(level, tables)
		if t.conflicts(&p) {
			return plans
		}
		if len(plans) > 0 {
			plans[len(plans)-1].whole = p.Bytes-above > above
		}
		if p.Bytes > maxBytes {
			return plans
		}
		plans = append(plans, p)
	}
	plans[len(plans)-1].Bottom = true
	return plans
}

// add takes in the tables of a lower level.
func (p *Plan) add(level int, tables []*Table) {
	if len(p.Inputs) == 0 {
		p.Span, p.High = tables[0].Span, level
	}
	p.Span = p.Span.Union(tables[0].Span).Union(tables[len(tables)-1].Span)
	p.levels, p.Low = append(p.levels, level), level
	var bytes, largest int64
	for _, t := range tables {
		bytes += t.Bytes
		largest = max(largest, t.Bytes)
		p.dead += t.DeadBytes
		p.shadows += t.ShadowBytes
		p.extraReads += t.ExtraReads
	}
	p.Inputs = append(p.Inputs, tables)
	p.Bytes += bytes
	p.largestLevel = max(p.largestLevel, bytes)
	p.largestTables += largest
}

// From returns what is left of p once the keys before start are merged.
// Of each table that start cuts, partLeft says how much lies from there on, from 0 to 1.
func (p *Plan) From(start []byte, partLeft func(*Table) float64) *Plan {
	rest := &Plan{Bottom: p.Bottom}
	for i, tables := range p.Inputs {
		first := slices.IndexFunc(tables, func(t *Table) bool { return keys.Before(start, t.Span.End) })
		if first < 0 {
			continue
		}
		left := slices.Clone(tables[first:])
		if cut := left[0]; bytes.Compare(cut.Span.Start, start) < 0 {
			left[0] = cut.from(start, partLeft(cut))
		}
		rest.add(p.levels[i], left)
	}
	rest.Low = p.Low // all the output goes to one level
	return rest
}

func (t *Table) from(start []byte, part float64) *Table {
	scale := func(bytes int64) int64 { return int64(float64(bytes) * part) }
	return &Table{
		Num: t.Num, Span: keys.Span{Start: start, End: t.Span.End}, Trimmed: true,
		Bytes: max(scale(t.Bytes), 1), DeadBytes: scale(t.DeadBytes), ShadowBytes: scale(t.ShadowBytes),
	}
}

func (t *Tree) conflicts(p *Plan) bool { return slices.ContainsFunc(t.Running, p.Conflicts) }

// Conflicts reports whether two merges share keys and levels, so that they cannot run together.
func (p *Plan) Conflicts(other *Plan) bool {
	return p.Low <= other.High && other.Low <= p.High && p.Span.Overlaps(other.Span)
}

// garbage returns the bytes that p is expected to drop.
func (p *Plan) garbage() int64 {
	if p.Bottom {
		return min(p.dead+p.shadows, p.Bytes)
	}
	return p.dead
}

// cost is the bytes that p reads and writes.
func (p *Plan) cost() float64 { return float64(2*p.Bytes - p.garbage()) }

// PickAll returns the merge of everything that overlaps span. It returns nil if
// there is nothing, or if running merges are in the way, and then says which.
func PickAll(t *Tree, span keys.Span) (p *Plan, blocked bool) {
	p = &Plan{Bottom: true}
	reach := span
	for level := len(t.Levels) - 1; level >= 0; level-- {
		if tables := t.overlapping(level, reach); len(tables) > 0 {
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
