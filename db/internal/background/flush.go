package background

import (
	"context"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db/internal/build"
	"github.com/sluice/sluice/db/internal/memtable"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/alarm"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
)

const (
	// progressBytes is how often a flush tells the pacer how far it has come.
	progressBytes = 64 << 10
	// A flush that writers are waiting for is divided among the processors. Each part may cost one more table.
	minPartBytes, maxParts = 1 << 20, 4
)

// runSorts passes on the sealed memtables, in order, once they are sorted.
func (w *Worker) runSorts(ctx context.Context) {
	for ctx.Err() == nil {
		sealed, sorted := w.writes.Sealed(), w.sorted
		mem := w.writes.TakeSealed()
		if mem == nil {
			sorted = nil
		} else {
			mem.Sort()
			sealed = nil
		}
		select {
		case <-sealed:
		case sorted <- mem:
		case <-ctx.Done():
		}
	}
}

// runFlushes writes each memtable while the next is being sorted and the one before
// is being installed, so that the device waits for neither.
func (w *Worker) runFlushes(ctx context.Context) {
	installed := make(chan error, 1)
	installed <- nil
	w.joinSmallTables(w.upkeep.ctx)
	close(w.joined)
	defer func() { <-installed }() //nolint:errcheck // the installer has reported it
	for {
		var mem *memtable.Memtable
		select {
		case mem = <-w.sorted:
		case <-ctx.Done():
			return
		}
		tables, err := w.flushThroughShortages(ctx, mem)
		if earlier := <-installed; earlier != nil || err != nil {
			w.tree.Discard(tables...)
			installed <- w.flushFailed(ctx, err)
			return
		}
		go func() { installed <- w.flushFailed(ctx, w.installFlush(ctx, mem, tables)) }()
	}
}

// flushThroughShortages is flush, tried again for as long as space or descriptors are short.
func (w *Worker) flushThroughShortages(ctx context.Context, mem *memtable.Memtable) (tables []*tree.Table, err error) {
	for shortages := 1; ; shortages++ {
		err = w.retry(ctx, func() (err error) {
			tables, err = w.flush(ctx, mem)
			return err
		})
		if err == nil || ctx.Err() != nil || !w.tree.Volumes.Shortage(ctx, err) {
			return tables, err
		}
		if shortages == 1 { // another volume, or the ballast's space, may do
			_ = w.tree.Volumes.Refresh(ctx)
			continue
		}
		w.writes.FlushTrouble(err)
		if alarm.Sleep(ctx, retryPause) != nil {
			return nil, err
		}
	}
}

func (w *Worker) flushFailed(ctx context.Context, err error) error {
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("flushing: %w", err)
		w.writes.Fail(err)
		w.writes.FlushTrouble(err)
	}
	return err
}

// flush writes mem's tables, and brings the record cache up to date with it.
func (w *Worker) flush(ctx context.Context, mem *memtable.Memtable) ([]*tree.Table, error) {
	version, err := w.tree.Tables()
	if err != nil {
		return nil, err
	}
	defer w.tree.Drop(version)
	moments := w.tree.Moments(mem.Last())
	w.tree.Records.Advance(mem.Last())
	if mem.HasAdds() { // so that the next flush finds the counters, and need leave no Add to them
		w.tree.Records.KeepSmall()
	} else if w.tree.Volumes.FitsPageCache() { // readers will find the records there almost as quickly
		w.tree.Records.KeepNone()
	}
	w.tree.Records.Forget(mem.Deletes())

	parts := 1
	if w.writes.Awaited(mem) {
		parts = max(min(int(mem.Bytes()/minPartBytes), runtime.GOMAXPROCS(0), maxParts), 1)
	}
	job := build.Job{Version: version, Below: version.Runs, Bytes: mem.Bytes(), CleanSeq: moments[0].Seq, Overwrites: &w.flushOverwrites}
	var group errgroup.Group
	var reported atomic.Int64
	tables := make([][]*tree.Table, parts)
	for i := range parts {
		group.Go(func() (err error) {
			out := build.NewOutput(ctx, w.tree, job)
			tables[i], err = out.Finish(w.flushPart(mem, mem.Part(i, parts), build.RetentionFor(ctx, w.tree, moments, nil, false), out, &reported))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		w.tree.Discard(slices.Concat(tables...)...)
		w.writes.Progress(-reported.Load())
		return nil, err
	}
	w.writes.Progress(mem.Bytes() - reported.Load())
	return slices.Concat(tables...), nil
}

// flushPart passes some of mem's entries to out, and counts the progress that it reports.
func (w *Worker) flushPart(mem *memtable.Memtable, entries iter.Seq[*keys.Entry], retention *compaction.Retention, out *build.Output, reported *atomic.Int64) error {
	deletes, passed := rangedel.Stack{mem.Deletes()}, int64(0)
	for e := range retention.Fold(entries) {
		verdict := retention.Judge(e)
		if verdict.Newest && deletes.Covering(e) == nil {
			w.tree.Records.Update(e)
		}
		if err := out.Add(e, verdict, false); err != nil {
			return err
		}
		passed += memtable.EntryCost(e)
		if passed >= progressBytes && reported.Load()+passed < mem.Bytes() {
			reported.Add(passed)
			w.writes.Progress(passed)
			passed = 0
		}
	}
	return nil
}

func (w *Worker) installFlush(ctx context.Context, mem *memtable.Memtable, tables []*tree.Table) error {
	bytes := build.SumBytes(tables)
	before := w.tree.Manifest() // the log is not written while a recovered memtable waits
	edit := tree.Flush{Memtable: mem, Tables: tables, EndsLog: mem == w.recovered}
	saved, err := w.tree.Save(w.upkeep.ctx, edit) // so that Close does not wait for a shortage to pass
	if err != nil {
		return err
	}
	// Writes that were waiting to be durable are revealed while their memtable is still there.
	w.writes.Durable(mem.Last())
	saved.Publish()
	w.Edited()

	w.Flushes.Add(1)
	w.FlushBytes.Add(bytes)
	w.writes.FlushTrouble(nil)
	w.writes.Flushed()
	w.flushedOne.Ring()
	if edit.EndsLog {
		w.tree.Volumes.RemoveLogs(ctx, before)
	}
	return nil
}
