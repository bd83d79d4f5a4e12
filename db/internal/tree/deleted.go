package tree

import (
	"iter"
	"slices"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
)

// CanDropDeleted reports whether a DropDeleted edit would change anything.
func (t *Tree) CanDropDeleted() bool {
	m := t.Manifest()
	return !m.Deletes.Empty() && dropCoveredTables(m.Clone(), t.OldestSnapshot(), t.runningBeside(nil))
}

// dropCoveredTables removes the tables that deleted ranges cover for every reader, and reports whether there were any.
func dropCoveredTables(m *manifest.Manifest, oldestReader keys.Seq, running []*compaction.Plan) (dropped bool) {
	if m.Deletes.Empty() {
		return false
	}
	for level, tables := range m.Levels {
		m.Levels[level] = slices.DeleteFunc(tables, func(table *manifest.Table) bool {
			return covers(m.Deletes, table, oldestReader) && !claimed(running, level, table)
		})
		dropped = dropped || len(m.Levels[level]) < len(tables)
	}
	return dropped
}

// dropSpentRanges removes the deleted ranges that have nothing left to hide. Each range of the previous
// manifest had something, so it looks only at the new ones and at those over a table that has gone.
func dropSpentRanges(m, previous *manifest.Manifest) {
	if m.Deletes.Empty() {
		return
	}
	dropIfSpent := func(f rangedel.Fragment) {
		if !needed(f, m.Levels) {
			m.Deletes = m.Deletes.Without(f.Span)
		}
	}
	for _, f := range m.Deletes.DiffFrom(previous.Deletes).Added {
		dropIfSpent(f)
	}
	live := map[*manifest.Table]bool{}
	for _, table := range m.Tables() {
		live[table] = true
	}
	for _, table := range previous.Tables() {
		if live[table] {
			continue
		}
		for f := range Hiding(m.Deletes, table, m.FlushedSeq) {
			dropIfSpent(f)
		}
	}
}

// needed reports whether f may still delete something in a table.
func needed(f rangedel.Fragment, levels [][]*manifest.Table) bool {
	return slices.ContainsFunc(levels, func(level []*manifest.Table) bool {
		from, to := keys.Overlapping(level, spanOf, f.Span)
		return slices.ContainsFunc(level[from:to], func(t *manifest.Table) bool { return f.Seq >= firstToHide(t) })
	})
}

// Hiding yields the ranges deleted no later than last that may hide a version in t.
func Hiding(deletes rangedel.Set, t *manifest.Table, last keys.Seq) iter.Seq[rangedel.Fragment] {
	return deletes.Between(firstToHide(t), last, t.Span)
}

// firstToHide returns the earliest range delete that could hide a version in t.
func firstToHide(t *manifest.Table) keys.Seq { return max(t.CleanSeq, t.Oldest()) + 1 }

// covers reports whether ranges deleted no later than seq cover all of t.
func covers(deletes rangedel.Set, t *manifest.Table, seq keys.Seq) bool {
	rest := t.Span
	for f := range deletes.Overlapping(rest) {
		if !f.Contains(rest.Start) || f.Seq <= t.Newest() || f.Seq > seq {
			return false
		}
		rest.Start = f.End
		if len(f.End) == 0 || rest.Empty() {
			return true
		}
	}
	return false
}

func claimed(running []*compaction.Plan, level int, t *manifest.Table) bool {
	return slices.ContainsFunc(running, func(p *compaction.Plan) bool {
		return p.Low <= level && level <= p.High && p.Span.Overlaps(t.Span)
	})
}
