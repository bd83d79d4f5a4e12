package background

import (
	"context"
	"errors"
	"math"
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

// allSteps is the steps of a merge that runs to its end.
const allSteps = math.MaxInt

// merge carries out up to so many steps of a merge that has been begun, and ends it.
func (w *Worker) merge(ctx context.Context, running *tree.RunningMerge, steps int) error {
	m := &merger{Worker: w, RunningMerge: running}
	w.merging.Add(1)
	defer func() {
		m.stopReading()
		w.tree.EndMerge(running)
		w.lastMergeEnd.Store(new(time.Now()))
		w.merging.Add(-1)
	}()
	w.tree.NoteUse()
	for range steps {
		if more, err := m.step(ctx); err != nil || !more {
			return err
		}
	}
	return nil
}

// merger carries out one merge.
type merger struct {
	*Worker
	*tree.RunningMerge
	rewrite  *build.Rewrite // nil before the first step, and after a failure
	cleanSeq keys.Seq       // of rewrite's output
}

// step writes and installs the next part of the output, and reports whether there is more.
func (m *merger) step(ctx context.Context) (more bool, err error) {
	var edit tree.Merge
	err = m.retry(ctx, func() (err error) {
		if edit, err = m.writeStep(ctx); err != nil {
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

func (m *merger) writeStep(ctx context.Context) (edit tree.Merge, err error) {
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
	stepBytes := m.writes.Limits().StepBytes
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
