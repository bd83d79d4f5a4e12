package db

import (
	"bytes"
	"context"
	"sync"

	"github.com/sluice/sluice/db/internal/view"
	"github.com/sluice/sluice/internal/keys"
)

// Txn is a Reader of one snapshot and of its own writes, which nobody else sees until
// it commits. It is valid only during the function given to Update.
type Txn struct {
	reader
	iterators iteratorSet

	mu   sync.Mutex
	size int
	err  error // the first refused write, which fails the commit; ErrClosed once it has ended
}

// Update runs fn once, as a serializable transaction, and commits its writes if it
// returns nil. It returns ErrConflict if another write has changed a key that fn read, or
// any key, present or not, in the part of a range that it scanned, or if a value that it
// read has since expired; run it again then.
// A transaction that writes nothing never conflicts. It costs its reads and one Apply,
// which in the durable form makes what it read durable even if it writes nothing.
func (w *writer) Update(ctx context.Context, fn func(*Txn) error) error {
	d := w.store
	if err := d.writable(); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	begun, err := d.writes.Begin()
	if err != nil {
		return err
	}
	defer d.writes.End(begun)
	t, own := new(Txn), view.NewTxn()
	t.reader = reader{d, view.Source{Tree: d.tree, Counters: &d.reads, Snapshot: begun.Snapshot, Txn: own}, &t.iterators}
	if err := t.run(fn); err != nil {
		return err
	}
	d.tree.ReleaseSnapshot(begun.Snapshot) // so that merges need not wait for the commit

	s := workspaces.Get().(*workspace)
	defer w.recycle(s)
	for e := range own.Writes() {
		s.single.add(e.Key, e.Payload.Kind(), 0, e.Payload.Body(), nil)
	}
	begun.Reads, begun.Deadline = own.Reads()
	return w.apply(ctx, &s.single, begun)
}

// run ends the transaction's handles however fn ends.
func (t *Txn) run(fn func(*Txn) error) (err error) {
	defer func() {
		t.iterators.close()
		t.mu.Lock()
		defer t.mu.Unlock()
		if err == nil {
			err = t.err
		}
		t.err = ErrClosed
	}()
	return fn(t)
}

// Put sets key to value, and copies both. If it fails, so does the commit.
func (t *Txn) Put(key, value []byte) error {
	return t.write(key, keys.Raw, value)
}

// Delete removes key. If it fails, so does the commit.
func (t *Txn) Delete(key []byte) error { return t.write(key, keys.Delete, nil) }

func (t *Txn) write(key []byte, kind keys.Kind, value []byte) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.err == nil {
		t.err = checkRecord(key, value)
	}
	if t.err != nil {
		return t.err
	}
	payload := append(keys.AppendHeader(make([]byte, 0, 1+len(value)), kind, 0), value...)
	t.size += len(key) + len(value)
	if old := t.source.Txn.Write(bytes.Clone(key), payload); old != nil {
		t.size -= len(key) + len(old.Body())
	}
	t.err = checkSize("transaction", t.size, MaxBatchBytes)
	return t.err
}
