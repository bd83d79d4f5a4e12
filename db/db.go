package db

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sluice/sluice/db/internal/background"
	"github.com/sluice/sluice/db/internal/commit"
	"github.com/sluice/sluice/db/internal/ingest"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/db/internal/view"
	"github.com/sluice/sluice/db/internal/warm"
	"github.com/sluice/sluice/db/internal/watch"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/ratelimit"
)

// DB is an open store. It is a Reader, and a Writer whose writes are durable on return.
type DB struct {
	reader
	writer
	unsynced writer

	tree    *tree.Tree
	pool    *Pool
	writes  *commit.Pipeline   // nil if read-only
	worker  *background.Worker // likewise
	ingests *ingest.Service    // likewise
	warm    *warm.Keeper

	detachLocalCache func()

	iterators iteratorSet
	watchers  watch.Set
	closing   sync.Once
	closed    chan struct{}
	closeErr  error

	opened time.Time
	reads  view.Counters
	counts counts
}

// NoSync returns a Writer whose writes are visible on return, and durable within about
// a second. Any crash, of the process too, may lose that last second, but leaves no gap.
// They wait for an earlier durable write, so beside busy durable writers they get about a third of the time.
func (d *DB) NoSync() Writer { return &d.unsynced }

// Sync makes every earlier write durable. It is free if none is pending.
func (d *DB) Sync(ctx context.Context) error {
	if d.tree.Closed() {
		return ErrClosed
	}
	if d.writes == nil {
		return nil
	}
	return d.writes.Sync(ctx)
}

// Compact rewrites the keys from start to end as one sorted run, under the current
// compression, and frees the space of what is overwritten, deleted or expired. It reads
// and writes the range once, as background I/O. The store merges by itself, so this is rarely needed.
func (d *DB) Compact(ctx context.Context, start, end []byte) error {
	if err := d.writable(); err != nil {
		return err
	}
	span := keys.Span{Start: start, End: end}.Clone()
	defer d.warm.Discard()
	return d.worker.Run(ctx, func(ctx context.Context) error { return d.worker.Compact(ctx, span) })
}

// SetBudget changes the budget of the volume under the store's directory, as after
// resizing it. In a Pool it does so for every store.
func (d *DB) SetBudget(b ratelimit.Budget) error {
	if d.tree.Closed() {
		return ErrClosed
	}
	return d.pool.limiter.SetBudget(b)
}

// Err says why the store refuses writes, if it does: it is closed or read-only, the
// disk is full, or a fault requires it to be reopened.
func (d *DB) Err() error {
	if err := d.writable(); err != nil {
		return err
	}
	d.worker.Wake(context.Background())
	return d.writes.Err()
}

func (d *DB) writable() error {
	switch {
	case d.tree.Closed():
		return ErrClosed
	case d.writes == nil:
		return ErrReadOnly
	}
	return nil
}

// Close makes every write durable, abandons merges and frees everything. Afterwards
// every handle returns ErrClosed. Calling it again returns the same result.
//
// A store that was written to, but was not open long enough for its merges to end, first
// does its share of them. So files and space stay bounded however briefly a store is used.
func (d *DB) Close() error { return d.Shutdown(context.Background()) }

// Shutdown is Close with a deadline. If ctx ends first, closing goes on in the
// background, and the store stays locked until it is done.
func (d *DB) Shutdown(ctx context.Context) error {
	d.closing.Do(func() {
		d.tree.RefuseReaders()
		go d.close(ctx)
	})
	select {
	case <-d.closed:
	case <-ctx.Done():
	}
	select {
	case <-d.closed:
		return d.closeErr
	default:
		return ctx.Err()
	}
}

func (d *DB) close(hurry context.Context) {
	defer close(d.closed)
	d.iterators.close()
	d.watchers.Close()
	d.warm.Stop()
	if d.worker != nil {
		d.closeErr = d.worker.Close(hurry)
		d.warm.Save(hurry, d.writes.Limits().ValueBytes)
	}
	d.detachLocalCache()
	d.closeErr = errors.Join(d.closeErr, d.tree.Close())
}
