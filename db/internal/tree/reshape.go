package tree

import (
	"slices"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/memplan"
	"github.com/sluice/sluice/internal/rangedel"
)

func spanOf(t *manifest.Table) keys.Span { return t.Span }

// reshape does all that can be done to the tree without reading a table.
// If the edit ends a merge, that merge's claim no longer counts.
func (t *Tree) reshape(m *manifest.Manifest, ended *RunningMerge) {
	running := t.runningBeside(ended)
	dropDeleted(m, t.OldestSnapshot(), running)
	m.Levels = compaction.Sink(m.Levels, spanOf, running)
	var samples []compaction.Sample
	for _, table := range m.Tables() {
		for _, key := range table.Samples {
			samples = append(samples, compaction.Sample{Key: key, Bytes: table.Bytes / int64(len(table.Samples))})
		}
	}
	m.Fences = compaction.Refence(m.Fences, samples, memplan.MinSlice.Of(t.Env.Arena.Limit()))
}

func (t *Tree) runningBeside(except *RunningMerge) []*compaction.Plan {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.plansBeside(except)
}

// CanDropDeleted reports whether a DropDeleted edit would change anything.
func (t *Tree) CanDropDeleted() bool {
	m := t.Manifest()
	return !m.Deletes.Empty() && dropDeleted(m.Clone(), t.OldestSnapshot(), t.runningBeside(nil))
}

// dropDeleted removes the tables that deleted ranges cover for every reader, and
// then the ranges that have nothing left to cover. It reports whether there were any.
func dropDeleted(m *manifest.Manifest, oldestReader keys.Seq, running []*compaction.Plan) (changed bool) {
	if m.Deletes.Empty() {
		return false
	}
	for level, tables := range m.Levels {
		m.Levels[level] = slices.DeleteFunc(tables, func(table *manifest.Table) bool {
			return covers(m.Deletes, table, oldestReader) && !claimed(running, level, table)
		})
		changed = changed || len(m.Levels[level]) < len(tables)
	}
	for f := range m.Deletes.All() {
		if !needed(f, m.Levels) {
			m.Deletes, changed = m.Deletes.Without(f.Span), true
		}
	}
	return changed
}

// needed reports whether f may still delete something in a table.
func needed(f rangedel.Fragment, levels [][]*manifest.Table) bool {
	return slices.ContainsFunc(levels, func(level []*manifest.Table) bool {
		from, to := keys.Overlapping(level, spanOf, f.Span)
		return slices.ContainsFunc(level[from:to], func(t *manifest.Table) bool { return Hides(f, t) })
	})
}

// Hides reports whether t may hold a version that f, which overlaps it, deletes.
func Hides(f rangedel.Fragment, t *manifest.Table) bool {
	return f.Seq > t.CleanSeq && f.Seq > t.Oldest()
}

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
