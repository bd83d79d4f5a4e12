package shape

import (
	"context"
	"time"
)

// A Store is the engine under test. It is called from many goroutines, and must
// not keep a slice past the call that passed it.
type Store interface {
	// Get returns key's value or ycsb.ErrNotFound. It may append the value to buf.
	Get(ctx context.Context, key, buf []byte) ([]byte, error)
	// Scan yields the first limit records from start on.
	Scan(ctx context.Context, start []byte, limit int, yield func(key, value []byte) bool) error
	// First yields the first record with a prefix of Traits.PrefixBytes, if there is one.
	First(ctx context.Context, prefix []byte, yield func(key, value []byte) bool) error
	// Last yields the last limit records with a prefix, from the last backward.
	Last(ctx context.Context, prefix []byte, limit int, yield func(key, value []byte) bool) error
	NewBatch() Batch
	// Sync makes every earlier write durable.
	Sync(ctx context.Context) error
}

// A Batch is one goroutine's writes, which Commit makes all at once.
type Batch interface {
	// Put sets key until deadline, or for good if that is zero. No deadline comes
	// during a run, so an engine that has no expiry for single keys may ignore it.
	Put(key, value []byte, deadline time.Time)
	Delete(key []byte)
	// Add adds to the first CounterBytes of key's value, without reading it. A missing value counts as 0.
	Add(key []byte, delta int64)
	// Commit also empties the batch for reuse.
	Commit(ctx context.Context, durable bool) error
}

// CounterBytes is the size of a counter, which is little-endian.
const CounterBytes = 8

// Traits are what a program's author would tell its engine.
type Traits struct {
	PrefixBytes int  // the length of the prefixes that First asks for, if it is used
	OftenAbsent bool // many Gets are for keys that were never written
}
