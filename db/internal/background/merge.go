package background

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/alarm"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/sstable"
	"github.com/sluice/sluice/vfs"
)

const (
	// reviewEvery is how soon the picker notices expiry, tolls and released snapshots.
	reviewEvery = 500 * time.Millisecond
	// A merge's buffers take at most this part of the memory, and its cursors in all this part.
	bufferShare, cursorsShare = 16, 4
	// A wider merge keeps the device busy without reading ahead.
	maxReadAheadRuns = 8
	blockedPause     = 10 * time.Millisecond
)

// job is a merge that has been started.
type job struct {
	*compaction.Plan
	version *tree.Version
	read    atomic.Int64 // bytes of its inputs
}

func (w *Worker) runMerges(ctx context.Context) {
	ticker := time.NewTicker(reviewEvery)
	defer ticker.Stop()
	var covered coverage
	for {
		select {
		case <-w.changed:
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		if w.writes.Refusal() != nil {
			continue
		}
		covered.update(ctx, w.tree)
		j, _ := w.plan(ctx, covered.bytes, compaction.Pick)
		if j == nil {
			continue
		}
		w.changed.Ring() // another may fit beside it
		w.upkeep.start(func(ctx context.Context) {
			if err := w.merge(ctx, j); err != nil && ctx.Err() == nil && !w.tree.Volumes.Shortage(ctx, err) {
				w.writes.Fail(fmt.Errorf("merging: %w", err))
			}
		})
	}
}

// plans returns the running merges. It requires planning.
func (w *Worker) plans() (plans []*compaction.Plan) {
	for _, j := range w.running {
		j.Done = min(float64(j.read.Load())/float64(j.Bytes), 1)
		plans = append(plans, j.Plan)
	}
	return plans
}

// plan starts the merge that pick chooses, if any. The caller must pass it to merge.
func (w *Worker) plan(ctx context.Context, covered map[uint64]int64, pick func(*compaction.Tree) *compaction.Plan) (*job, error) {
	select {
	case w.planning <- struct{}{}:
		defer func() { <-w.planning }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if w.dropDeleted(w.tree.Manifest().Clone()) { // a snapshot has stopped holding them
		if err := w.tree.Apply(w.upkeep.ctx, tree.Edit{Change: w.reshape}); err != nil {
			w.writes.Fail(err)
			return nil, err
		}
		w.assess()
	}
	v, err := w.tree.Tables()
	if err != nil {
		return nil, err
	}
	t := w.describe(v, covered)
	status := Status{GarbageBytes: t.Garbage(), Debt: t.Debt(), of: v.Manifest}
	defer w.status.Store(&status)
	p := pick(t)
	if p == nil {
		t.Spare = true
		status.Settled = len(w.running) == 0 && compaction.Pick(t) == nil
		w.tree.Drop(v)
		return nil, nil
	}
	j := &job{Plan: p, version: w.tree.Narrow(v, p.Span, p.High)}
	w.running = append(w.running, j)
	return j, nil
}

// merge carries out j.
func (w *Worker) merge(ctx context.Context, j *job) error {
	defer w.borrow()()
	defer w.tree.Drop(j.version)
	var inputs []tree.Run
	var replaced []*tree.Table
	for _, tables := range j.Inputs {
		var run tree.Run
		for _, t := range tables {
			run.Tables = append(run.Tables, j.version.ByNum[t.Num])
		}
		inputs, replaced = append(inputs, run), append(replaced, run.Tables...)
	}
	below := slices.DeleteFunc(slices.Clone(j.version.Runs), func(r tree.Run) bool { return j.Bottom || r.Level >= j.Low })

	var tables []*tree.Table
	var err error
	for attempt := 1; ; attempt++ {
		moments := w.tree.Moments(0)
		out := w.newOutput(ctx, j.version, below, j.Bytes, replaced)
		out.cleanTo = moments[0].Seq
		if tables, err = w.rewrite(ctx, inputs, newSieve(moments, j.Bottom), out, &j.read); err == nil {
			err = w.leaveManifestRoom(ctx, tables)
		}
		if err == nil {
			break
		}
		// After a shortage the picker chooses again: something else may fit.
		if alarm.Sleep(ctx, retryPause) != nil || attempt == maxAttempts || w.tree.Volumes.Shortage(ctx, err) {
			w.planning <- struct{}{}
			if w.forget(j); errors.Is(err, vfs.ErrNoSpace) {
				w.overflow = w.overflow.again(j.Bytes)
			}
			<-w.planning
			return err
		}
	}
	w.Merges.Add(1)
	w.MergeBytes.Add(sumBytes(tables))
	gone := map[uint64]bool{}
	for _, t := range replaced {
		gone[t.Num] = true
	}
	err = w.apply(w.upkeep.ctx, tree.Edit{Added: tables, Change: func(m *manifest.Manifest) {
		for level := j.Low; level <= j.High; level++ {
			m.Levels[level] = slices.DeleteFunc(m.Levels[level], func(t *manifest.Table) bool { return gone[t.Num] })
		}
		m.Levels[j.Low] = compaction.Insert(m.Levels[j.Low], spanOf, described(tables)...)
	}}, j)
	if err != nil {
		w.writes.Fail(err)
	}
	return err
}

// rewrite passes the entries of runs through sieve to out, and counts the bytes read in progress.
func (w *Worker) rewrite(ctx context.Context, runs []tree.Run, sieve *compaction.Sieve, out *output, progress *atomic.Int64) ([]*tree.Table, error) {
	plan, buffers := sstable.Plan{Bulk: true, ReadAhead: len(runs) <= maxReadAheadRuns, Progress: progress}, len(runs)
	if plan.ReadAhead {
		buffers *= 2
	}
	plan.ReadBytes = sstable.ReadBytesFor(buffers, w.tree.Env.Arena.Limit()/bufferShare)
	reserved := plan.MemoryFor(len(runs), w.tree.Env.Arena.Limit()/cursorsShare)
	cursors, sources := make([]tree.RunCursor, len(runs)), make([]keys.Cursor, len(runs))
	for i := range runs {
		cursors[i].Reset(ctx, &runs[i], plan)
		defer cursors[i].Close()
		sources[i] = &cursors[i]
	}
	w.tree.Env.Arena.Reserve(reserved)
	defer w.tree.Env.Arena.Reserve(-reserved)

	var merged keys.Merger
	merged.Reset(sources)
	for e := merged.Seek(nil, keys.Forward); e != nil; e = merged.Step() {
		if err := out.add(e, sieve.Judge(e), cursors[merged.Source()].Hot()); err != nil {
			return out.finish(err)
		}
	}
	return out.finish(merged.Err())
}

// Compact merges all that overlaps span, a slice at a time, so that it needs little
// spare space. Call it through Run.
func (w *Worker) Compact(ctx context.Context, span keys.Span) error {
	if err := w.writes.Flush(ctx); err != nil {
		return err
	}
	for _, slice := range compaction.Slices(w.tree.Manifest().Fences) {
		for slice, blocked := slice.Intersect(span), true; blocked && !slice.Empty(); {
			j, err := w.plan(ctx, nil, func(t *compaction.Tree) (p *compaction.Plan) {
				p, blocked = compaction.PickAll(t, slice)
				return p
			})
			if j != nil {
				err = w.merge(ctx, j)
			} else if err == nil && blocked {
				err = alarm.Sleep(ctx, blockedPause)
			}
			if err != nil {
				return err
			}
		}
	}
	w.tree.EmptyTrash(ctx)
	return nil
}
