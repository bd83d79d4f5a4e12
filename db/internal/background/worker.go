package background

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/db/internal/build"
	"github.com/sluice/sluice/db/internal/commit"
	"github.com/sluice/sluice/db/internal/memtable"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/db/internal/view"
	"github.com/sluice/sluice/db/internal/warm"
	"github.com/sluice/sluice/internal/alarm"
	"github.com/sluice/sluice/ratelimit"
)

const (
	// A job that fails is tried again after retryPause, maxAttempts times in all.
	retryPause  = 500 * time.Millisecond
	maxAttempts = 3
)

// Counters count a store's background work.
type Counters struct {
	Flushes, FlushBytes, Merges, MergeBytes atomic.Int64
}

// Worker is safe for concurrent use.
type Worker struct {
	Counters
	tree   *tree.Tree
	writes *commit.Pipeline
	warm   *warm.Keeper
	reads  *view.Counters
	log    *slog.Logger

	recovered *memtable.Memtable // whose flush ends the need for an earlier Open's log

	flushes, upkeep group        // upkeep is everything but flushes
	joining         sync.Mutex   // orders a user's call that joins upkeep against Close
	calls           atomic.Int64 // that have joined
	sorted          chan *memtable.Memtable
	joined          chan struct{} // closed once joinSmallTables has run
	pickAgain       alarm.Bell
	checkBallast    alarm.Bell
	flushedOne      alarm.Bell

	reviews
	covered     atomic.Pointer[coverage]
	settledOn   atomic.Pointer[basis] // nil if a merge was running or wanted
	mergedBytes atomic.Int64          // the inputs of the merges that have ended

	flushOverwrites, mergeOverwrites build.Overwrites
}

// group is goroutines that stop together.
type group struct {
	ctx    context.Context
	cancel context.CancelFunc
	wg     sync.WaitGroup
}

func (g *group) init(class ratelimit.Class) {
	g.ctx, g.cancel = context.WithCancel(ratelimit.WithClass(context.Background(), class))
}

func (g *group) start(run func(context.Context)) { g.wg.Go(func() { run(g.ctx) }) }

// bind returns a context that also ends when the group does.
func (g *group) bind(ctx context.Context) (_ context.Context, end func()) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(g.ctx, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

func (g *group) stop() {
	g.cancel()
	g.wg.Wait()
}

// Start begins the work. The volumes' free space must have been measured.
func Start(t *tree.Tree, writes *commit.Pipeline, recovered *memtable.Memtable, keeper *warm.Keeper, reads *view.Counters, log *slog.Logger) *Worker {
	w := &Worker{
		tree: t, writes: writes, recovered: recovered, warm: keeper, reads: reads, log: log,
		joined:    make(chan struct{}),
		sorted:    make(chan *memtable.Memtable),
		pickAgain: alarm.NewBell(), checkBallast: alarm.NewBell(), flushedOne: alarm.NewBell(),
	}
	w.flushes.init(ratelimit.Flush)
	w.upkeep.init(ratelimit.Compaction)
	w.covered.Store(new(coverage))
	w.Review()
	w.flushes.start(w.runSorts)
	w.flushes.start(w.runFlushes)
	for _, run := range []func(context.Context){w.runPicker, w.runWatch, w.runChores, w.runExpirySaves} {
		w.upkeep.start(run)
	}
	return w
}

// Close abandons the merges that are running, makes every write durable, and stops. If all is well it
// leaves no log. A store that was open only briefly first catches up on merges, until hurry ends.
func (w *Worker) Close(hurry context.Context) error {
	w.joining.Lock()
	w.upkeep.cancel()
	w.joining.Unlock()
	flushed, err := w.writes.Drain()
	w.flushes.stop()
	w.writes.Close()
	w.upkeep.stop()
	ctx := context.Background()
	if flushed {
		w.dropLog(ctx)
		w.catchUp(ratelimit.WithClass(hurry, ratelimit.Compaction))
	}
	w.tree.EmptyTrash(ctx)
	w.tree.Volumes.DropBallast(ctx)
	return err
}

// join counts a user's call as upkeep, which Close cancels and waits for, until end is called.
func (w *Worker) join(ctx context.Context) (_ context.Context, end func(), _ error) {
	w.joining.Lock()
	defer w.joining.Unlock()
	if err := cmp.Or(w.Cause(w.upkeep.ctx.Err()), w.writes.Refusal(), ctx.Err()); err != nil {
		return nil, nil, err
	}
	w.upkeep.wg.Add(1)
	w.calls.Add(1)
	w.tree.NoteUse()
	ctx, unbind := w.upkeep.bind(ratelimit.WithClass(ctx, ratelimit.Compaction))
	return ctx, func() {
		unbind()
		w.calls.Add(-1)
		w.upkeep.wg.Done()
	}, nil
}

// UntilClose returns a context that also ends when Close begins. Close does not wait for end.
func (w *Worker) UntilClose(ctx context.Context) (_ context.Context, end func()) {
	return w.upkeep.bind(ctx)
}

// Cause returns err, or ErrClosed if it is Close that ended the work.
func (w *Worker) Cause(err error) error {
	switch {
	case err == nil || w.upkeep.ctx.Err() == nil:
		return err
	case errors.Is(err, commit.ErrUncertain):
		return fmt.Errorf("%w: %w", commit.ErrUncertain, tree.ErrClosed)
	}
	return tree.ErrClosed
}

// Run runs a user's long call as background I/O. If ctx ends first, Run returns at once,
// even from a hung volume, and the work stops as soon as it can.
func (w *Worker) Run(ctx context.Context, work func(context.Context) error) error {
	inner, end, err := w.join(ctx)
	if err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() {
		defer end()
		done <- work(inner)
	}()
	select {
	case err = <-done:
	case <-ctx.Done():
		err = ctx.Err()
	}
	return w.Cause(err)
}

// retry runs job until it succeeds, has failed maxAttempts times, or meets a shortage, which the caller must deal with.
func (w *Worker) retry(ctx context.Context, job func() error) error {
	for attempt := 1; ; attempt++ {
		err := job()
		if err == nil || ctx.Err() != nil || attempt == maxAttempts || w.tree.Volumes.Shortage(ctx, err) {
			return err
		}
		_ = alarm.Sleep(w.upkeep.ctx, retryPause) // Close hurries the last attempts
		if ctx.Err() != nil {
			return err
		}
	}
}

// apply makes an edit to the tables. If that fails, the store takes no more writes.
func (w *Worker) apply(e tree.Edit) error {
	err := w.tree.Apply(w.upkeep.ctx, e) // so that Close does not wait for a shortage to pass
	if err != nil {
		w.writes.Fail(err)
		return err
	}
	w.Edited()
	return nil
}
