package db

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sluice/sluice/db/internal/view"
	"github.com/sluice/sluice/internal/keys"
)

// Iterator walks a range in either direction, as the store was when it was made.
// Each move reports whether it is then on a key; after false, check Err. A change of
// direction costs about a step. It pins no memtable, but keeps its tables on the disk until it is closed.
type Iterator struct {
	keysOnly bool
	ctx      context.Context
	cancel   context.CancelCauseFunc
	sets     [2]*iteratorSet

	mu    sync.Mutex     // against the store's or the transaction's end
	inner *view.Iterator // nil once closed
	err   error          // what Close returns
	// orphaned means that the store or the transaction has ended it, and its user has not closed it yet.
	orphaned bool
}

// NewIterator returns an iterator over r, on no key yet, whose moves are bound to ctx.
// It costs no I/O. A seek costs one operation for each sorted run that is not cached;
// reads then grow from one block to 256 KiB. Its moves choose the direction and the
// number of keys, so a Reverse or a Limit is refused with errors.ErrUnsupported.
func (r *reader) NewIterator(ctx context.Context, span Range) (*Iterator, error) {
	if span.Reverse {
		return nil, fmt.Errorf("NewIterator with Range.Reverse: %w: move with Last and Prev, or use Scan", errors.ErrUnsupported)
	}
	if err := span.refuseLimit("NewIterator"); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	inner, err := r.source.Iterate(ctx, span.span(), 0)
	if err != nil {
		cancel(nil)
		return nil, err
	}
	it := &Iterator{keysOnly: span.KeysOnly, ctx: ctx, cancel: cancel, inner: inner, sets: [...]*iteratorSet{&r.db.iterators, r.scope}}
	if !it.sets[0].add(it) || !it.sets[1].add(it) {
		_ = it.Close() // it has not moved
		return nil, ErrClosed
	}
	return it, nil
}

// First moves to the first key.
func (it *Iterator) First() bool { return it.SeekGE(nil) }

// Last moves to the last key.
func (it *Iterator) Last() bool {
	return it.move(func(i *view.Iterator) bool { return i.Seek(nil, keys.Backward) })
}

// SeekGE moves to the first key at or after key.
func (it *Iterator) SeekGE(key []byte) bool {
	return it.move(func(i *view.Iterator) bool { return i.Seek(key, keys.Forward) })
}

// SeekLT moves to the last key before key. No key lies before the empty one.
func (it *Iterator) SeekLT(key []byte) bool {
	if len(key) == 0 {
		return it.move((*view.Iterator).SeekBeforeAll)
	}
	return it.move(func(i *view.Iterator) bool { return i.Seek(key, keys.Backward) })
}

// Next moves to the next key. On a new iterator, or one that has run off the front, it is First.
func (it *Iterator) Next() bool {
	return it.move(func(i *view.Iterator) bool { return i.Step(keys.Forward) })
}

// Prev moves to the previous key. On a new iterator, or one that has run off the end, it is Last.
func (it *Iterator) Prev() bool {
	return it.move(func(i *view.Iterator) bool { return i.Step(keys.Backward) })
}

// Valid reports whether the iterator is on a key.
func (it *Iterator) Valid() bool {
	it.mu.Lock()
	defer it.mu.Unlock()
	return it.inner != nil && it.inner.Valid()
}

func (it *Iterator) move(f func(*view.Iterator) bool) bool {
	it.mu.Lock()
	defer it.mu.Unlock()
	if it.inner != nil {
		return f(it.inner)
	}
	if it.orphaned && it.err == nil {
		it.err = ErrClosed
	}
	return false
}

// Key returns the current key, or nil. It is valid until the next move or Close.
func (it *Iterator) Key() []byte { return current(it, (*view.Iterator).Key) }

// Value returns the current value, under the same rule. It is nil with KeysOnly.
func (it *Iterator) Value() []byte {
	if it.keysOnly {
		return nil
	}
	return current(it, (*view.Iterator).Value)
}

// Deadline returns when the current key expires, or the zero time if it never does.
func (it *Iterator) Deadline() time.Time { return timeOf(current(it, (*view.Iterator).Deadline)) }

func current[T []byte | int64](it *Iterator, get func(*view.Iterator) T) (result T) {
	it.mu.Lock()
	defer it.mu.Unlock()
	if it.inner != nil && it.inner.Valid() {
		result = get(it.inner)
	}
	return result
}

// Err returns the error that stopped the iterator, if one did, and ErrClosed once it is closed.
func (it *Iterator) Err() error {
	it.mu.Lock()
	defer it.mu.Unlock()
	if it.inner == nil {
		return ErrClosed
	}
	return it.cause()
}

// cause tells a read that closing cut short from one that the caller cancelled.
func (it *Iterator) cause() error {
	err := it.inner.Err()
	if errors.Is(err, context.Canceled) && context.Cause(it.ctx) == ErrClosed {
		return ErrClosed
	}
	return err
}

// Close releases the iterator, and returns the error that stopped it, if one did. That is
// ErrClosed if the store or the transaction ended before the iteration. It may be called again.
func (it *Iterator) Close() error {
	it.cancel(ErrClosed) // a move may be waiting for a read
	it.mu.Lock()
	defer it.mu.Unlock()
	it.orphaned = false
	if it.inner != nil {
		it.err = it.cause()
		it.detach().Close()
	}
	return it.err
}

// orphan ends the iterator under its user, and leaves alone the slices that the user may still be reading.
func (it *Iterator) orphan() {
	it.cancel(ErrClosed)
	it.mu.Lock()
	defer it.mu.Unlock()
	if it.inner == nil {
		return
	}
	it.orphaned, it.err = true, it.cause()
	if it.err == nil && !it.inner.Exhausted() {
		it.err = ErrClosed
	}
	it.detach().Abandon()
}

// detach returns the inner iterator, which the caller must end. It requires it.mu.
func (it *Iterator) detach() *view.Iterator {
	inner := it.inner
	it.inner = nil
	for _, set := range it.sets {
		set.remove(it)
	}
	return inner
}

// iteratorSet is the open iterators of a store or a transaction. A nil set takes all and keeps none.
type iteratorSet struct {
	mu     sync.Mutex
	open   map[*Iterator]struct{}
	closed bool
}

func (s *iteratorSet) add(it *Iterator) bool {
	if s == nil {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == nil {
		s.open = map[*Iterator]struct{}{}
	}
	s.open[it] = struct{}{}
	return !s.closed
}

func (s *iteratorSet) remove(it *Iterator) {
	if s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.open, it)
	}
}

// close ends the iterators, and refuses new ones.
func (s *iteratorSet) close() {
	s.mu.Lock()
	open := s.open
	s.open, s.closed = nil, true
	s.mu.Unlock()
	for it := range open {
		it.orphan()
	}
}
