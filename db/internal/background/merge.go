package background

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db/internal/build"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/alarm"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/vfs"
)

const maxOverflowPause = 5 * time.Minute

// merge carries out a merge that has been begun, and ends it.
func (w *Worker) merge(ctx context.Context, running *tree.RunningMerge) error {
	m := w.newMerger(running)
	defer m.end()
	for {
		if more, err := m.step(ctx, w.writes.Limits().StepBytes); err != nil || !more {
			return err
		}
	}
}

// mergeBriefly is merge for one short step.
func (w *Worker) mergeBriefly(ctx context.Context, running *tree.RunningMerge) error {
	m := w.newMerger(running)
	defer m.end()
	limits := w.writes.Limits()
	_, err := m.step(ctx, min(limits.StepBytes, limits.ClosingStepBytes()))
	return err
}

// merger carries out one merge.
type merger struct {
	*Worker
	*tree.RunningMerge
	rewrite  *build.Rewrite // nil before the first step, and after a failure
	cleanSeq keys.Seq       // of rewrite's output
}

func (w *Worker) newMerger(running *tree.RunningMerge) *merger {
	w.merging.Add(1)
	w.tree.NoteUse()
	return &merger{Worker: w, RunningMerge: running}
}

func (m *merger) end() {
	m.stopReading()
	m.tree.EndMerge(m.RunningMerge)
	m.lastMergeEnd.Store(new(time.Now()))
	m.merging.Add(-1)
}

// step writes and installs the next part of the output, and reports whether there is more.
func (m *merger) step(ctx context.Context, stepBytes int64) (more bool, err error) {
	var edit tree.Merge
	err = m.retry(ctx, func() (err error) {
		if edit, err = m.writeStep(ctx, stepBytes); err != nil {
			m.stopReading()
			m.ReadBytes.Store(0) // writers must not be admitted for progress that is lost
		}
		return err
	})
	if err != nil {
		// After a shortage the picker chooses again, since something else may fit.
		_ = alarm.Sleep(ctx, retryPause)
		if errors.Is(err, vfs.ErrNoSpace) {
			m.noteOverflow(m.Plan.Bytes)
		}
		return false, err
	}
	m.MergeBytes.Add(build.SumBytes(edit.Tables))
	m.mergedBytes.Add(m.Plan.Bytes)
	if edit.Rest == nil {
		m.Merges.Add(1)
		return false, m.apply(edit)
	}
	m.mergedBytes.Add(-edit.Rest.Bytes)
	if err := m.apply(edit); err != nil {
		return false, err
	}
	m.tree.EmptyTrash(ctx) // the next step may need the space
	return true, nil
}

func (m *merger) writeStep(ctx context.Context, stepBytes int64) (edit tree.Merge, err error) {
	inputs := m.inputs()
	var replaced []*tree.Table
	for _, run := range inputs {
		replaced = append(replaced, run.Tables...)
	}
	if m.rewrite == nil {
		moments := m.tree.Moments(0)
		m.cleanSeq = moments[0].Seq
		retention := build.RetentionFor(ctx, m.tree, moments, replaced, m.Plan.Bottom)
		m.rewrite = build.NewRewrite(ctx, m.tree, inputs, retention, &m.ReadBytes)
	}
	job := build.Job{
		Version: m.Version, Replaced: replaced, Bytes: min(m.Plan.Bytes, stepBytes),
		CleanSeq: m.cleanSeq, Overwrites: &m.mergeOverwrites,
	}
	if !m.Plan.Bottom {
		job.Below = slices.DeleteFunc(slices.Clone(m.Version.Runs), func(r tree.Run) bool { return r.Level >= m.Plan.Low })
	}
	tables, next, err := m.rewrite.Step(build.NewOutput(ctx, m.tree, job), stepBytes)
	if err != nil {
		return edit, err
	}
	edit = tree.Merge{Of: m.RunningMerge, Tables: tables}
	if next != nil {
		edit.Rest, edit.TrimmedBytes = m.restFrom(ctx, next)
	}
	return edit, m.leaveManifestRoom(ctx, tables)
}

func (m *merger) inputs() (runs []tree.Run) {
	for _, tables := range m.Plan.Inputs {
		var run tree.Run
		for _, t := range tables {
			run.Tables = append(run.Tables, m.Version.ByNum[t.Num])
		}
		runs = append(runs, run)
	}
	return runs
}

// restFrom returns the plan from a key on, and how much of each table that the key cuts lies before it.
func (m *merger) restFrom(ctx context.Context, key []byte) (*compaction.Plan, map[uint64]int64) {
	trimmed := map[uint64]int64{}
	rest := m.Plan.From(key, func(cut *compaction.Table) float64 {
		table := m.Version.ByNum[cut.Num]
		offset, _ := table.OffsetOf(ctx, key) // it serves only estimates
		trimmed[cut.Num] = max(offset, table.TrimmedBytes)
		return float64(table.Bytes-trimmed[cut.Num]) / float64(table.Bytes-table.TrimmedBytes)
	})
	return rest, trimmed
}

func (m *merger) stopReading() {
	if m.rewrite != nil {
		m.rewrite.Close()
		m.rewrite = nil
	}
}

// leaveManifestRoom discards a merge's tables if they have taken the space for the manifest
// that would free its inputs. Saving it would wait for ever.
func (w *Worker) leaveManifestRoom(ctx context.Context, tables []*tree.Table) error {
	volumes := w.tree.Volumes
	_ = volumes.Refresh(ctx) // or else the last figure will do
	if len(tables) == 0 || volumes.Home.FreeBytes()+volumes.BallastBytes() >= w.tree.Manifest().NextBytes() {
		return nil
	}
	w.tree.Discard(tables...)
	return vfs.ErrNoSpace
}

// overflow is a merge that ran out of space. Either its garbage was less than estimated, so that
// smaller ones must go first, or another program took the space for a while.
type overflow struct {
	mergeBytes int64
	at         time.Time
	pause      time.Duration
}

func (w *Worker) noteOverflow(mergeBytes int64) {
	w.reviewing.Lock()
	defer w.reviewing.Unlock()
	w.overflow = overflow{mergeBytes, time.Now(), min(max(2*w.overflow.pause, time.Second), maxOverflowPause)}
}

// tooLarge returns the size from which merges should not be tried at present, or 0.
func (o overflow) tooLarge() int64 {
	if time.Since(o.at) >= o.pause {
		return 0
	}
	return o.mergeBytes
}
