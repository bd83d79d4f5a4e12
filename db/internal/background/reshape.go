package background

import (
	"context"
	"slices"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
)

// minSliceShare: a slice is no smaller than this part of the memory, so that a small store has few files.
const minSliceShare = 32

func spanOf(t *manifest.Table) keys.Span { return t.Span }

func described(tables []*tree.Table) (list []*manifest.Table) {
	for _, t := range tables {
		list = append(list, t.Table)
	}
	return list
}

// apply makes an edit, which ends the merge finished if that is not nil, and with
// it all that can be done to the tree without reading a table.
func (w *Worker) apply(ctx context.Context, e tree.Edit, finished *job) error {
	w.planning <- struct{}{}
	defer func() { <-w.planning }()
	w.forget(finished)
	w.overflow = overflow{}
	change := e.Change
	e.Change = func(m *manifest.Manifest) {
		change(m)
		w.reshape(m)
	}
	err := w.tree.Apply(ctx, e)
	w.assess()
	w.changed.Ring()
	return err
}

func (w *Worker) forget(j *job) {
	w.running = slices.DeleteFunc(w.running, func(other *job) bool { return other == j })
}

func (w *Worker) reshape(m *manifest.Manifest) {
	w.dropDeleted(m)
	m.Levels = compaction.Sink(m.Levels, spanOf, w.plans())
	var samples []compaction.Sample
	for _, t := range m.Tables() {
		for _, key := range t.Samples {
			samples = append(samples, compaction.Sample{Key: key, Bytes: t.Bytes / int64(len(t.Samples))})
		}
	}
	m.Fences = compaction.Refence(m.Fences, samples, w.tree.Env.Arena.Limit()/minSliceShare)
}

// dropDeleted removes the tables that deleted ranges cover for every reader, and
// then the ranges that have nothing left to cover. It reports whether there were any.
func (w *Worker) dropDeleted(m *manifest.Manifest) (changed bool) {
	if m.Deletes.Empty() {
		return false
	}
	oldest := w.tree.OldestSnapshot()
	for level, tables := range m.Levels {
		m.Levels[level] = slices.DeleteFunc(tables, func(t *manifest.Table) bool { return covers(m.Deletes, t, oldest) && !w.merging(level, t) })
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
		return slices.ContainsFunc(level[from:to], func(t *manifest.Table) bool { return hides(f, t) })
	})
}

// hides reports whether t may hold a version that f, which overlaps it, deletes.
func hides(f rangedel.Fragment, t *manifest.Table) bool {
	return f.Seq > t.CleanSeq && f.Seq > t.Oldest()
}

// covers reports whether ranges deleted no later than seq cover all of t.
func covers(deletes rangedel.Set, t *manifest.Table, seq keys.Seq) bool {
	rest := t.Span
	for f := range deletes.Overlapping(rest) {
		if !f.Contains(rest.Start) || f.Seq <= t.Newest() || f.Seq > seq {
			return false
		}
		if rest.Start = f.End; len(f.End) == 0 || rest.Empty() {
			return true
		}
	}
	return false
}

func (w *Worker) merging(level int, t *manifest.Table) bool {
	return slices.ContainsFunc(w.running, func(p *job) bool {
		return p.Low <= level && level <= p.High && p.Span.Overlaps(t.Span)
	})
}
