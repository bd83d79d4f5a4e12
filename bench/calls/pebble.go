package calls

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/cockroachdb/pebble/v2"

	"github.com/sluice/sluice/bench/engine"
)

type pebbleProduct struct {
	ctx     context.Context
	config  engine.Config
	options func(engine.Config) *pebble.Options
}

func (p pebbleProduct) open(dir string) (store, error) {
	opts := p.options(p.config)
	opts.EnsureDefaults()
	d, err := pebble.Open(dir, opts)
	if err != nil {
		return nil, err
	}
	return &pebbleStore{p.ctx, d, dir, opts}, nil
}

func (p pebbleProduct) restore(backupDir, dir string) error {
	return copyDir(p.options(p.config).FS, backupDir, dir)
}

func (p pebbleProduct) check(dir string) (int64, error) {
	opts := p.options(p.config)
	opts.ReadOnly = true
	d, err := pebble.Open(dir, opts)
	if err != nil {
		return 0, err
	}
	var stats pebble.CheckLevelsStats
	err = d.CheckLevels(&stats)
	return stats.NumPoints, errors.Join(err, d.Close())
}

type pebbleStore struct {
	ctx  context.Context
	db   *pebble.DB
	dir  string
	opts *pebble.Options
}

// pebbleCopy turns the results of one of Pebble's Gets into a store's.
func pebbleCopy(value []byte, pin io.Closer, err error) ([]byte, error) {
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	value = bytes.Clone(value)
	return value, pin.Close()
}

func (s *pebbleStore) get(key []byte) ([]byte, error) { return pebbleCopy(s.db.Get(key)) }

func (s *pebbleStore) has(key []byte) (bool, error) {
	_, pin, err := s.db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, pin.Close()
}

func (s *pebbleStore) getMany(keys [][]byte) (values [][]byte, err error) {
	values = make([][]byte, len(keys))
	for i, key := range keys {
		if values[i], err = s.get(key); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (s *pebbleStore) snapshotGet(key []byte) ([]byte, error) {
	snapshot := s.db.NewSnapshot()
	value, err := pebbleCopy(snapshot.Get(key))
	return value, errors.Join(err, snapshot.Close())
}

func (s *pebbleStore) scan(sp span, yield func(key, value []byte) bool) error {
	it, err := s.db.NewIter(nil)
	if err != nil {
		return err
	}
	var valid bool
	if sp.reverse {
		valid = it.SeekLT(sp.from)
	} else {
		valid = it.SeekGE(sp.from)
	}
	for valid {
		var value []byte
		if !sp.keysOnly {
			value, err = it.ValueAndErr()
		}
		switch {
		case err != nil || !yield(it.Key(), value):
			valid = false
		case sp.reverse:
			valid = it.Prev()
		default:
			valid = it.Next()
		}
	}
	return errors.Join(err, it.Close())
}

func (s *pebbleStore) newCursor() (cursor, error) {
	it, err := s.db.NewIter(nil)
	if err != nil {
		return nil, err
	}
	return pebbleCursor{it}, nil
}

type pebbleCursor struct{ *pebble.Iterator }

func (c pebbleCursor) seek(target []byte) (key, value []byte, err error) {
	if !c.SeekGE(target) {
		return nil, nil, c.Error()
	}
	value, err = c.ValueAndErr()
	return c.Key(), value, err
}

func writeOptions(d durability) *pebble.WriteOptions {
	if d == durable {
		return pebble.Sync
	}
	return pebble.NoSync
}

func (s *pebbleStore) put(key, value []byte, d durability) error {
	return s.db.Set(key, value, writeOptions(d))
}

func (s *pebbleStore) delete(key []byte, d durability) error {
	return s.db.Delete(key, writeOptions(d))
}

func (s *pebbleStore) deleteRange(start, end []byte) error {
	return s.db.DeleteRange(start, end, pebble.Sync)
}

func (s *pebbleStore) newBatch() batch {
	// By default Reset frees a buffer of over 1 MiB, and the next batch would grow it again.
	return pebbleBatch{s.db.NewBatch(pebble.WithMaxRetainedSizeBytes(retainedBatchBytes))}
}

// retainedBatchBytes is more than the largest batch in the matrix.
const retainedBatchBytes = 32 << 20

type pebbleBatch struct{ batch *pebble.Batch }

func (b pebbleBatch) put(key, value []byte) error { return b.batch.Set(key, value, nil) }

func (b pebbleBatch) commit(d durability) error {
	defer b.batch.Reset()
	return b.batch.Commit(writeOptions(d))
}

// transact uses an indexed batch, which reads its own writes but checks for no conflict.
func (s *pebbleStore) transact(keys [][]byte, change func(key, old []byte) ([]byte, error)) (err error) {
	b := s.db.NewIndexedBatch()
	defer func() { err = errors.Join(err, b.Close()) }()
	for _, key := range keys {
		value, err := pebbleCopy(b.Get(key))
		if err != nil {
			return err
		}
		if value, err = change(key, value); err != nil {
			return err
		}
		if err := b.Set(key, value, nil); err != nil {
			return err
		}
	}
	return b.Commit(pebble.Sync)
}

func (s *pebbleStore) sync() error { return s.db.LogData(nil, pebble.Sync) }

func (s *pebbleStore) load(unsorted source) error {
	if err := putInBatches(s, unsorted); err != nil {
		return err
	}
	return s.db.Flush()
}

func (s *pebbleStore) compact() error {
	return s.db.Compact(s.ctx, nil, bytes.Repeat([]byte{0xff}, maxKeyBytes+1), true)
}

func (s *pebbleStore) checkpoint(dir string) error {
	return s.db.Checkpoint(dir, pebble.WithFlushedWAL())
}

func (s *pebbleStore) busy() bool {
	m := s.db.Metrics()
	return m.Flush.NumInProgress+m.Compact.NumInProgress > 0
}

func (s *pebbleStore) close() error { return s.db.Close() }
