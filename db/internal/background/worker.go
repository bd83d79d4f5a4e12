// Package background runs a store's own work: flushes, merges, ingests and upkeep.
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

	"github.com/sluice/sluice/db/internal/commit"
	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/db/internal/memtable"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/alarm"
	"github.com/sluice/sluice/ratelimit"
)

const (
	// A job that fails is tried again after retryPause: for ever while space or
	// descriptors are short, and otherwise maxAttempts times in all.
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
	reads  func() int64 // counts the users' reads
	log    *slog.Logger

	recovered *memtable.Memtable // whose flush ends the need for an earlier Open's log

	flushes, upkeep group      // upkeep is everything but flushes
	joining         sync.Mutex // orders a user's call that joins upkeep against Close
	changed         alarm.Bell
	sorted          chan *memtable.Memtable
	flushedOne      alarm.Bell
	status          atomic.Pointer[Status]
	spare           atomic.Bool
	space

	// planning is held from choosing or placing tables until the choice is recorded.
	planning chan struct{}
	running  []*job // guarded by planning
}

// Status is the tree's condition when it was last looked at.
type Status struct {
	GarbageBytes int64
	Debt         float64
	Settled      bool // no merge is running or wanted
	of           *manifest.Manifest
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
func Start(t *tree.Tree, writes *commit.Pipeline, recovered *memtable.Memtable, reads func() int64, log *slog.Logger) *Worker {
	w := &Worker{
		tree: t, writes: writes, recovered: recovered, reads: reads, log: log,
		sorted:  make(chan *memtable.Memtable),
		changed: alarm.NewBell(), flushedOne: alarm.NewBell(), planning: make(chan struct{}, 1),
	}
	w.flushes.init(ratelimit.Flush)
	w.upkeep.init(ratelimit.Compaction)
	w.assess()
	w.flushes.start(w.runSorts)
	w.flushes.start(w.runFlushes)
	for _, run := range []func(context.Context){w.runMerges, w.runWatch, w.runChores, w.runExpirySaves} {
		w.upkeep.start(run)
	}
	return w
}

// Status returns the tree's condition.
func (w *Worker) Status() Status {
	s := *w.status.Load()
	s.Settled = s.Settled && s.of == w.tree.Manifest() && !w.writes.Flushing()
	return s
}

// Close abandons merges, makes every write durable, and stops. If all is well it leaves no log.
func (w *Worker) Close() error {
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
	}
	w.tree.EmptyTrash(ctx)
	w.tree.Volumes.DropBallast(ctx)
	return err
}

// join counts a user's call as upkeep, which Close cancels and waits for, until end is called.
func (w *Worker) join(ctx context.Context) (_ context.Context, end func(), _ error) {
	w.joining.Lock()
	defer w.joining.Unlock()
	if err := cmp.Or(w.cause(w.upkeep.ctx.Err()), w.writes.Refusal(), ctx.Err()); err != nil {
		return nil, nil, err
	}
	w.upkeep.wg.Add(1)
	ctx, unbind := w.upkeep.bind(ratelimit.WithClass(ctx, ratelimit.Compaction))
	return ctx, func() {
		unbind()
		w.upkeep.wg.Done()
	}, nil
}

// cause returns err, or ErrClosed if it is Close that ended the work.
func (w *Worker) cause(err error) error {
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
	return w.cause(err)
}

// attempt runs job until it succeeds, cannot, or ctx ends. It tells report of each failure that may pass.
func (w *Worker) attempt(ctx context.Context, job func() error, report func(error)) error {
	for failures, shortages := 0, 0; ; {
		err := job()
		if err == nil || ctx.Err() != nil {
			return err
		}
		pause := w.upkeep.ctx // Close hurries the last attempts
		if w.tree.Volumes.Shortage(ctx, err) {
			if shortages++; shortages == 1 { // another volume, or the ballast's space, may do
				_ = w.tree.Volumes.Refresh(ctx)
				continue
			}
			report(err)
			pause = ctx
		} else if failures++; failures == maxAttempts {
			return err
		}
		if _ = alarm.Sleep(pause, retryPause); ctx.Err() != nil {
			return err
		}
	}
}
