package db

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sluice/sluice/internal/keys"
)

// Get is DB.Get within the transaction.
func (t *Txn) Get(ctx context.Context, key []byte) ([]byte, error) {
	return whileOpen(t, func() ([]byte, error) { return t.reader.Get(ctx, key) })
}

// Has is DB.Has within the transaction.
func (t *Txn) Has(ctx context.Context, key []byte) (bool, error) {
	return whileOpen(t, func() (bool, error) { return t.reader.Has(ctx, key) })
}

// Deadline is DB.Deadline within the transaction.
func (t *Txn) Deadline(ctx context.Context, key []byte) (time.Time, error) {
	return whileOpen(t, func() (time.Time, error) { return t.reader.Deadline(ctx, key) })
}

// GetMany is DB.GetMany within the transaction.
func (t *Txn) GetMany(ctx context.Context, keys [][]byte) ([][]byte, error) {
	return whileOpen(t, func() ([][]byte, error) { return t.reader.GetMany(ctx, keys) })
}

// NewIterator is DB.NewIterator within the transaction. The iterator sees the writes made
// before this call, and ends with the transaction.
func (t *Txn) NewIterator(ctx context.Context, r Range) (*Iterator, error) {
	return whileOpen(t, func() (*Iterator, error) { return t.reader.NewIterator(ctx, r) })
}

// Scan is DB.Scan within the transaction. It does not see the writes that yield makes.
func (t *Txn) Scan(ctx context.Context, r Range, yield func(key, value []byte) bool) error {
	span := r.span().Clone()
	t.mu.Lock()
	if t.scans == nil {
		t.scans = map[*keys.Span]struct{}{}
	}
	t.scans[&span] = struct{}{} // yield may commit, before the scan has said what it read
	t.mu.Unlock()
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.scans, &span)
	}()
	_, err := whileOpen(t, func() (struct{}, error) { return struct{}{}, t.reader.Scan(ctx, r, yield) })
	return err
}

// whileOpen runs read, unless the transaction has ended.
func whileOpen[T any](t *Txn, read func() (T, error)) (result T, err error) {
	if err := t.check(); err != nil {
		return result, err
	}
	result, err = read()
	if errors.Is(err, ErrClosed) { // it may have ended meanwhile
		err = cmp.Or(t.check(), err)
	}
	return result, err
}
