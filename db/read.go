package db

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/db/internal/view"
	"github.com/sluice/sluice/internal/keys"
)

// Reader is the reads that a DB, a Snapshot and a Txn have in common. Each call sees one point in time.
type Reader interface {
	Get(ctx context.Context, key []byte) ([]byte, error)
	Has(ctx context.Context, key []byte) (bool, error)
	Deadline(ctx context.Context, key []byte) (time.Time, error)
	GetMany(ctx context.Context, keys [][]byte) ([][]byte, error)
	Scan(ctx context.Context, r Range, yield func(key, value []byte) bool) error
	NewIterator(ctx context.Context, r Range) (*Iterator, error)
}

// Range is the keys with Start <= key < End. Here and everywhere, an empty end means
// no upper bound, and a start at or after the end means no keys.
type Range struct {
	Start, End []byte
	Reverse    bool // for Scan only
	Limit      int  // for Scan only: the most entries, or 0 for all. It also sizes the reads
	KeysOnly   bool // values are nil, and are not decompressed
}

// Prefix returns the range of the keys that begin with p.
func Prefix(p []byte) Range {
	end := bytes.Clone(p)
	for len(end) > 0 && end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	if len(end) > 0 {
		end[len(end)-1]++
	}
	return Range{Start: bytes.Clone(p), End: end}
}

func (r Range) span() keys.Span { return keys.Span{Start: r.Start, End: r.End} }

// refuseLimit is for the calls that take all of a range's keys.
func (r Range) refuseLimit(call string) error {
	if r.Limit != 0 {
		return fmt.Errorf("%s with Range.Limit: %w: only Scan takes a limit", call, errors.ErrUnsupported)
	}
	return nil
}

type reader struct {
	db     *DB
	source view.Source
	scope  *iteratorSet // a transaction's, which ends its iterators with it
}

// Get returns the caller's own copy of key's value, never nil; or ErrNotFound.
// It costs one operation if the record is not cached, and almost always none for a missing key.
func (r *reader) Get(ctx context.Context, key []byte) ([]byte, error) {
	start := r.db.counts.getLatency.begin()
	found, err := r.find(ctx, key, true)
	r.db.counts.getLatency.end(start)
	if err == nil && !found.Exists {
		err = ErrNotFound
	}
	return found.Value, err
}

// Has reports whether key has a value. It costs what Get does, without the copy.
func (r *reader) Has(ctx context.Context, key []byte) (bool, error) {
	found, err := r.find(ctx, key, false)
	return found.Exists, err
}

// Deadline returns when key expires, or the zero time if it never does; or ErrNotFound.
// It costs what Has does.
func (r *reader) Deadline(ctx context.Context, key []byte) (time.Time, error) {
	found, err := r.find(ctx, key, false)
	if err == nil && !found.Exists {
		err = ErrNotFound
	}
	return timeOf(found.Deadline), err
}

func (r *reader) find(ctx context.Context, key []byte, withValue bool) (view.Found, error) {
	v, err := r.source.Open(ctx)
	if err != nil {
		return view.Found{}, err
	}
	defer v.Release()
	return v.Get(ctx, key, withValue)
}

// GetMany returns the value of each key, and nil for a missing one. It costs at most
// one operation a key: the reads run in parallel, and near neighbours share one.
func (r *reader) GetMany(ctx context.Context, keys [][]byte) ([][]byte, error) {
	v, err := r.source.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer v.Release()
	values, err := v.GetMany(ctx, keys)
	if err != nil {
		return nil, err
	}
	return values, nil
}

// Scan calls yield for each entry in order, until it returns false. The slices are
// valid during the call, and yield may use the store. With a Limit or an End, a short
// scan costs one operation for each sorted run; a long one reads 256 KiB at a time,
// and leaves the cache alone.
func (r *reader) Scan(ctx context.Context, span Range, yield func(key, value []byte) bool) error {
	it, err := r.source.Iterate(ctx, span.span(), span.Limit)
	if err != nil {
		return err
	}
	defer it.Close()
	for n := 1; it.Step(keys.Direction(span.Reverse)); n++ {
		var value []byte
		if !span.KeysOnly {
			value = it.Value()
		}
		if !it.Valid() || !yield(it.Key(), value) || n == span.Limit {
			break
		}
	}
	return it.Err()
}

func timeOf(deadline int64) time.Time {
	if deadline == 0 {
		return time.Time{}
	}
	return time.Unix(0, deadline)
}
