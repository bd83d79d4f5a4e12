package db

import (
	"context"
	"sync"

	"github.com/sluice/sluice/db/internal/commit"
	"github.com/sluice/sluice/db/internal/memtable"
	"github.com/sluice/sluice/internal/batch"
)

// Writer is the writes of a DB, and of its NoSync form. The caller may reuse its slices
// and its batch on return. A write that fails was not applied, unless the error is ErrUncertain.
type Writer interface {
	Put(ctx context.Context, key, value []byte) error
	Delete(ctx context.Context, key []byte) error
	DeleteRange(ctx context.Context, start, end []byte) error
	Apply(ctx context.Context, b *Batch) error
	Update(ctx context.Context, fn func(*Txn) error) error
}

type writer struct {
	store   *DB
	durable bool
}

// Put sets key to value. Like every durable write it costs one operation, which concurrent writers share.
func (w *writer) Put(ctx context.Context, key, value []byte) error {
	return w.one(ctx, func(b *Batch) { b.Put(key, value) })
}

// Delete removes key, whether or not it has a value.
func (w *writer) Delete(ctx context.Context, key []byte) error {
	return w.one(ctx, func(b *Batch) { b.Delete(key) })
}

// DeleteRange removes the keys with start <= key < end; an empty end means no upper bound.
// It costs what one Delete does, and tables that it covers are dropped unread.
func (w *writer) DeleteRange(ctx context.Context, start, end []byte) error {
	return w.one(ctx, func(b *Batch) { b.DeleteRange(start, end) })
}

// Apply makes all of b's writes, or none. A batch over a twentieth of the memory, or
// over 16 MiB, goes straight to tables, as Ingest does.
func (w *writer) Apply(ctx context.Context, b *Batch) error { return w.apply(ctx, b, nil) }

// workspace is the memory that one write reuses.
type workspace struct {
	single   Batch
	packer   batch.Packer
	numbered batch.Batch
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func (w *writer) recycle(s *workspace) {
	if w.store.tree.Env.Arena.WorthPooling(cap(s.single.writes.Data) + s.packer.Bytes() + cap(s.numbered.Data)) {
		s.single.Reset()
		workspaces.Put(s)
	}
}

func (w *writer) one(ctx context.Context, fill func(*Batch)) error {
	s := workspaces.Get().(*workspace)
	defer w.recycle(s)
	fill(&s.single)
	return w.apply(ctx, &s.single, nil)
}

func (w *writer) apply(ctx context.Context, b *Batch, txn *commit.Txn) error {
	d := w.store
	if err := d.writable(); err != nil {
		return err
	}
	if b != nil && b.err != nil {
		return b.err
	}
	if b == nil || b.Len() == 0 {
		if w.durable { // the caller may act on earlier writes as if they were its own
			return d.writes.Sync(ctx)
		}
		return nil
	}
	d.worker.Wake(ctx)
	start := d.counts.commitLatency.begin()
	var err error
	if memtable.Cost(&b.writes) > d.writes.MaxBatchBytes() {
		err = w.commitLarge(ctx, b, txn)
	} else {
		err = w.commit(ctx, b, txn)
	}
	if err == nil {
		d.counts.userBytes.Add(int64(b.size))
		d.counts.commitLatency.end(start)
	}
	return err
}

func (w *writer) commit(ctx context.Context, b *Batch, txn *commit.Txn) error {
	s := workspaces.Get().(*workspace)
	defer w.recycle(s)
	write := commit.Write{Batch: s.packer.Pack(&b.writes, w.store.tree.Env.Codec), Durable: w.durable, Txn: txn}
	if len(b.appends) > 0 {
		write.Batch, write.Blanks = s.withBlanks(write.Batch, b.appends)
	}
	return w.store.writes.Commit(ctx, write)
}

func (w *writer) commitLarge(ctx context.Context, b *Batch, txn *commit.Txn) error {
	writes := &b.writes
	if len(b.appends) > 0 {
		var blanks batch.Blanks
		writes, blanks = new(workspace).withBlanks(writes, b.appends)
		release, err := w.store.writes.NumberAhead(ctx, blanks)
		if err != nil {
			return err
		}
		defer release()
	}
	return w.store.ingests.CommitLarge(ctx, writes, txn)
}
