package calls

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/bench/engine"
)

// Engines returns the named engines, if their calls can be timed.
func Engines(names []string) ([]engine.Engine, error) {
	engines, err := engine.Select(names)
	for _, e := range engines {
		if e.Family != engine.Sluice && e.PebbleOptions == nil {
			return nil, fmt.Errorf("only Sluice's and Pebble's calls are timed, not those of %s", e.Name)
		}
	}
	return engines, err
}

func newProduct(ctx context.Context, e engine.Engine, c engine.Config) product {
	if e.Family == engine.Sluice {
		return sluiceProduct{ctx, c}
	}
	return pebbleProduct{ctx, c, e.PebbleOptions}
}

// A product is an engine's calls on stores that are not open.
type product interface {
	open(dir string) (store, error) // and create it if need be
	restore(backupDir, dir string) error
	check(dir string) (entries int64, err error)
}

// A store is an engine's calls on an open store. Reads return the caller's own
// copy of a value, and nil for a missing key.
type store interface {
	get(key []byte) ([]byte, error)
	has(key []byte) (bool, error)
	getMany(keys [][]byte) ([][]byte, error)
	snapshotGet(key []byte) ([]byte, error) // in a snapshot of its own
	scan(s span, yield func(key, value []byte) bool) error
	newCursor() (cursor, error)

	put(key, value []byte, d durability) error
	delete(key []byte, d durability) error
	deleteRange(start, end []byte) error
	newBatch() batch
	// transact reads the keys, sets each to what change returns, and commits durably.
	transact(keys [][]byte, change func(key, old []byte) ([]byte, error)) error
	sync() error

	ingest(sorted source) error
	load(unsorted source) error // durably, and into tables
	compact() error
	checkpoint(dir string) error
	backup(dir string) error
	busy() bool // with flushes or merges
	close() error
}

type durability bool

const (
	durable  durability = true
	unsynced durability = false
)

// A span says what to scan.
type span struct {
	from              []byte // the first key, or in reverse the key after it
	limit             int    // a hint: yield ends the scan
	reverse, keysOnly bool
}

// A source passes records to put, and may reuse their slices afterwards.
type source func(put func(key, value []byte) error) error

type cursor interface {
	// seek returns the first entry at or after target, valid until the next call.
	seek(target []byte) (key, value []byte, err error)
	Close() error
}

type batch interface {
	put(key, value []byte) error
	commit(d durability) error // and empty the batch for reuse
}

// loadBatchBytes makes the cost of a commit small beside that of its records.
const loadBatchBytes = 256 << 10

// putInBatches writes the records in unsynced batches.
func putInBatches(s store, records source) error {
	b, size := s.newBatch(), 0
	err := records(func(key, value []byte) error {
		size += len(key) + len(value)
		if err := b.put(key, value); err != nil || size < loadBatchBytes {
			return err
		}
		size = 0
		return b.commit(unsynced)
	})
	if err != nil {
		return err
	}
	return b.commit(unsynced)
}
