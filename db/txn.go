package db

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/sluice/sluice/db/internal/commit"
	"github.com/sluice/sluice/db/internal/view"
	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/keys"
)

// Txn is a serializable transaction: a Reader of one snapshot and of its own writes, which
// nobody else sees until it commits. It is safe for concurrent use.
//
// Unlike other readers it also sees the commits that are still waiting for the volume, so
// transactions on one key share operations. Act on what it has read only once Update or Commit has
// returned. To read and nothing more, use a Snapshot.
type Txn struct {
	reader
	writer    *writer
	begun     *commit.Txn
	iterators iteratorSet
	numbers   *batch.Numbers // for its appends, if they are not to take the store's

	// These are nil in Update.
	lifetime     context.Context
	stopWatching func() bool // for the end of lifetime

	mu      sync.Mutex
	ranges  Batch                   // its appends and deleted ranges, in order; the other writes are in source.Txn
	scans   map[*keys.Span]struct{} // that are running
	refused error                   // the first write that was, which fails the commit
	ended   bool
}

// Update runs fn once, as a transaction, and commits its writes if it
// returns nil. It returns ErrConflict if another write has changed a key that fn read, or
// any key, present or not, in the part of a range that it scanned, or if a value that it
// read has since expired; run it again then.
// A transaction that writes nothing never conflicts. It costs its reads and one Apply,
// which in the durable form makes what it read durable even if it writes nothing.
// Even an error of fn's is returned only once every reader can see what fn saw.
func (w *writer) Update(ctx context.Context, fn func(*Txn) error) error {
	t, err := w.begin(ctx)
	if err != nil {
		return err
	}
	defer t.release() // fn may panic
	return t.finish(ctx, fn(t))
}

// Begin starts a durable transaction as Update does, for the caller to end with Commit or Discard.
// The end of ctx discards it. Until then merges keep what it sees, and
// memory keeps the key of every later write.
func (d *DB) Begin(ctx context.Context) (*Txn, error) {
	t, err := d.begin(ctx)
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lifetime, t.stopWatching = ctx, context.AfterFunc(ctx, t.release)
	return t, nil
}

func (w *writer) begin(ctx context.Context) (*Txn, error) {
	d := w.store
	if err := cmp.Or(d.writable(), ctx.Err()); err != nil {
		return nil, err
	}
	begun, err := d.writes.Begin()
	if err != nil {
		return nil, err
	}
	t := &Txn{writer: w, begun: begun}
	t.reader = reader{db: d, source: d.source, scope: &t.iterators}
	t.source.Snapshot, t.source.Txn = begun.Snapshot, view.NewTxn(begun.Snapshot.Now)
	if numbers, ok := batch.NumbersIn(ctx); ok {
		t.numbers = new(numbers)
	}
	return t, nil
}

// Commit makes the transaction's writes durable, or returns ErrConflict as Update does. Either way
// it ends the transaction. Inside Update, which commits by itself, it fails with errors.ErrUnsupported.
func (t *Txn) Commit(ctx context.Context) error {
	if t.lifetime == nil {
		return cmp.Or(t.check(), fmt.Errorf("Commit inside Update: %w: return nil to commit", errors.ErrUnsupported))
	}
	return t.finish(ctx, nil)
}

// Discard ends the transaction without its writes, and never waits. After Commit it does nothing.
// Inside Update it makes that fail with ErrTxnDone.
func (t *Txn) Discard() {
	if t.lifetime != nil {
		t.release()
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.ended {
		t.refused = cmp.Or(t.refused, ErrTxnDone)
	}
}

func (t *Txn) release() {
	if t.end() {
		t.db.writes.End(t.begun)
	}
}

// finish ends the transaction, and commits it unless there is a reason to withdraw it.
func (t *Txn) finish(ctx context.Context, withdrawn error) error {
	if err := t.check(); err != nil {
		t.release()
		return err
	}
	if !t.end() {
		return t.check()
	}
	writes := t.db.writes
	defer writes.End(t.begun)
	t.db.tree.ReleaseSnapshot(t.begun.Snapshot) // so that merges need not wait for the commit
	t.begun.Reads, t.begun.Deadline = t.source.Txn.Reads()
	if err := cmp.Or(withdrawn, t.refused); err != nil {
		return cmp.Or(writes.AwaitReads(ctx, t.begun), err)
	}

	s := workspaces.Get().(*workspace)
	defer t.writer.recycle(s)
	if err := t.collect(&s.single); err != nil {
		return err
	}
	if s.single.Len() == 0 && !t.writer.durable {
		return writes.AwaitReads(ctx, t.begun)
	}
	return t.writer.apply(ctx, &s.single, t.begun)
}

// end closes the transaction's handles. It reports false if another call has done so.
func (t *Txn) end() bool {
	t.mu.Lock()
	if t.ended {
		t.mu.Unlock()
		return false
	}
	t.ended = true
	if t.stopWatching != nil {
		t.stopWatching()
	}
	for span := range t.scans { // there is no telling how far they have come
		t.source.Txn.Read(*span)
	}
	t.mu.Unlock()
	t.iterators.close()
	return true
}

// check returns ErrTxnDone if the transaction has ended.
func (t *Txn) check() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.checkLocked()
}

func (t *Txn) checkLocked() error {
	switch {
	case t.lifetime != nil && t.lifetime.Err() != nil:
		return fmt.Errorf("%w: %w", ErrTxnDone, t.lifetime.Err())
	case t.ended:
		return ErrTxnDone
	}
	return nil
}
