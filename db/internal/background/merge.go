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

const (
	blockedPause     = 10 * time.Millisecond
	maxOverflowPause = 5 * time.Minute
)

// merge carries out a merge that has been begun, and ends it.
func (w *Worker) merge(ctx context.Context, merge *tree.RunningMerge) error {
	w.merging.Add(1)
	defer func() {
		w.tree.EndMerge(merge)
		w.lastMergeEnd.Store(new(time.Now()))
		w.merging.Add(-1)
	}()
	w.tree.NoteUse()

	var tables []*tree.Table
	err := w.retry(ctx, func() (err error) {
		if tables, err = w.writeMerged(ctx, merge); err != nil {
			merge.ReadBytes.Store(0) // writers must not be admitted for progress that is lost
		}
		return err
	})
	if err != nil {
		// After a shortage the picker chooses again, since something else may fit.
		_ = alarm.Sleep(ctx, retryPause)
		if errors.Is(err, vfs.ErrNoSpace) {
			w.noteOverflow(merge.Plan.Bytes)
		}
		return err
	}
	w.Merges.Add(1)
	w.MergeBytes.Add(build.SumBytes(tables))
	w.mergedBytes.Add(merge.Plan.Bytes)
	return w.apply(tree.Merge{Of: merge, Tables: tables})
}

// writeMerged writes a merge's output.
func (w *Worker) writeMerged(ctx context.Context, merge *tree.RunningMerge) ([]*tree.Table, error) {
	plan, version := merge.Plan, merge.Version
	job := build.Job{Version: version, Bytes: plan.Bytes, Overwrites: &w.mergeOverwrites}
	var inputs []tree.Run
	for _, tables := range plan.Inputs {
		var run tree.Run
		for _, t := range tables {
			run.Tables = append(run.Tables, version.ByNum[t.Num])
		}
		inputs, job.Replaced = append(inputs, run), append(job.Replaced, run.Tables...)
	}
	if !plan.Bottom {
		job.Below = slices.DeleteFunc(slices.Clone(version.Runs), func(r tree.Run) bool { return r.Level >= plan.Low })
	}
	moments := w.tree.Moments(0)
	job.CleanSeq = moments[0].Seq
	tables, err := build.NewOutput(ctx, w.tree, job).Rewrite(inputs, build.RetentionFor(ctx, w.tree, moments, job.Replaced, plan.Bottom), &merge.ReadBytes)
	if err != nil {
		return nil, err
	}
	return tables, w.leaveManifestRoom(ctx, tables)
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

// Compact merges all that overlaps span, a slice at a time, so that it needs little
// spare space. Call it through Run.
func (w *Worker) Compact(ctx context.Context, span keys.Span) error {
	if err := w.writes.Flush(ctx); err != nil {
		return err
	}
	if err := w.dropDeleted(); err != nil {
		return err
	}
	for _, slice := range compaction.Slices(w.tree.Manifest().Fences) {
		if slice = slice.Intersect(span); slice.Empty() {
			continue
		}
		if err := w.compactSlice(ctx, slice); err != nil {
			return err
		}
	}
	w.tree.EmptyTrash(ctx)
	return nil
}

func (w *Worker) compactSlice(ctx context.Context, slice keys.Span) error {
	for {
		var blocked bool
		merge, err := w.beginMerge(ctx, func(t *compaction.Tree) (plan *compaction.Plan) {
			plan, blocked = compaction.PickAll(t, slice)
			return plan
		})
		if merge != nil {
			return w.merge(ctx, merge)
		}
		if err != nil || !blocked {
			return err
		}
		if err := alarm.Sleep(ctx, blockedPause); err != nil {
			return err
		}
	}
}
