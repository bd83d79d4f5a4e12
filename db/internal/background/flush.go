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
	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/db/internal/memtable"
	"github.com/sluice/sluice/db/internal/tree"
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
	defer func() { <-installed }() //nolint:errcheck // the installer has reported it
	for {
		var mem *memtable.Memtable
		select {
		case mem = <-w.sorted:
		case <-ctx.Done():
			return
		}
		var tables []*tree.Table
		err := w.attempt(ctx, func() (err error) {
			tables, err = w.flush(ctx, mem)
			return err
		}, w.writes.FlushTrouble)
		if earlier := <-installed; earlier != nil || err != nil {
			w.tree.Discard(tables...)
			installed <- w.flushFailed(ctx, err)
			return
		}
		go func() { installed <- w.flushFailed(ctx, w.installFlush(ctx, mem, tables)) }()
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
	if !mem.Deletes().Empty() {
		w.tree.Records.Forget(func(key []byte) bool { return mem.Deletes().Find(key) != nil })
	}

	parts := 1
	if w.writes.Awaited(mem) {
		parts = max(min(int(mem.Bytes()/minPartBytes), runtime.GOMAXPROCS(0), maxParts), 1)
	}
	var group errgroup.Group
	var reported atomic.Int64
	tables := make([][]*tree.Table, parts)
	for i := range parts {
		group.Go(func() (err error) {
			out := w.newOutput(ctx, version, version.Runs, mem.Bytes(), nil)
			out.cleanTo = moments[0].Seq
			tables[i], err = out.finish(w.flushPart(mem, mem.Part(i, parts), newSieve(moments, false), out, &reported))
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
func (w *Worker) flushPart(mem *memtable.Memtable, entries iter.Seq[*keys.Entry], sieve *compaction.Sieve, out *output, reported *atomic.Int64) error {
	deletes, passed := rangedel.Stack{mem.Deletes()}, int64(0)
	for e := range entries {
		verdict := sieve.Judge(e)
		if verdict.Newest && deletes.Covering(e) == nil {
			w.tree.Records.Update(e)
		}
		if err := out.add(e, verdict, false); err != nil {
			return err
		}
		if passed += memtable.EntryCost(e); passed >= progressBytes && reported.Load()+passed < mem.Bytes() {
			reported.Add(passed)
			w.writes.Progress(passed)
			passed = 0
		}
	}
	return nil
}

func (w *Worker) installFlush(ctx context.Context, mem *memtable.Memtable, tables []*tree.Table) error {
	bytes := sumBytes(tables)
	var replayed manifest.Manifest
	err := w.apply(w.upkeep.ctx, tree.Edit{ // so that Close does not wait for a shortage to pass
		Added:   tables,
		Flushed: true,
		Saved:   func() { w.writes.Durable(mem.Last()) },
		Change: func(m *manifest.Manifest) {
			if m.FlushedSeq = mem.Last(); mem == w.recovered {
				replayed, m.Logs = *m, nil
			}
			m.Levels = append(m.Levels, described(tables))
			for f := range mem.Deletes().All() {
				m.Deletes = m.Deletes.With(f)
			}
		},
	}, nil)
	if err != nil {
		return err
	}
	w.Flushes.Add(1)
	w.FlushBytes.Add(bytes)
	w.writes.FlushTrouble(nil)
	w.writes.Flushed()
	w.flushedOne.Ring()
	w.tree.Volumes.RemoveLogs(ctx, &replayed)
	return nil
}
