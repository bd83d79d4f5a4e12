package ycsb

import (
	"context"
	"errors"
)

var (
	// ErrNotFound is what a Store's Get returns for a missing key. A run that
	// meets one fails with an error that wraps it.
	ErrNotFound = errors.New("record not found")
	// ErrWrongData is wrapped by the error of a run that read something it did not write.
	ErrWrongData = errors.New("wrong data")
)

// A Store is the engine under test. It is called from many goroutines, and must
// not keep a slice past the call that passed it.
type Store interface {
	// Get returns key's value or ErrNotFound. It may append the value to buf,
	// which is empty, to save an allocation.
	Get(ctx context.Context, key, buf []byte) ([]byte, error)
	// Put stores value. If durable, it returns only once a power cut cannot undo that.
	Put(ctx context.Context, key, value []byte, durable bool) error
	// Scan yields the first limit records from start on, or fewer if yield returns false.
	Scan(ctx context.Context, start []byte, limit int, yield func(key, value []byte) bool) error
	// Sync makes every earlier write durable.
	Sync(ctx context.Context) error
}
