//go:build rocksdb

package engine

import (
	"bytes"
	"context"
	"time"

	"github.com/linxGnu/grocksdb"

	"github.com/sluice/sluice/bench/shape"
	"github.com/sluice/sluice/db"
)

var _ shape.Store = rocksStore{}

// filterByPrefix has RocksDB filter its tables and memtables by the first bytes of keys.
func filterByPrefix(opts *grocksdb.Options, table *grocksdb.BlockBasedTableOptions, prefixBytes int) {
	const memtableFilterShare = 0.02
	opts.SetPrefixExtractor(grocksdb.NewFixedPrefixTransform(prefixBytes))
	opts.SetMemTablePrefixBloomSizeRatio(memtableFilterShare)
	table.SetWholeKeyFiltering(false)
}

func (s rocksStore) First(_ context.Context, prefix []byte, yield func(key, value []byte) bool) error {
	it := s.db.NewIterator(s.withinPrefix)
	defer it.Close()
	if it.Seek(prefix); it.Valid() {
		yield(it.KeySlice().Data(), it.ValueSlice().Data())
	}
	return it.Err()
}

func (s rocksStore) Last(_ context.Context, prefix []byte, limit int, yield func(key, value []byte) bool) error {
	opts := grocksdb.NewDefaultReadOptions()
	defer opts.Destroy()
	opts.SetTotalOrderSeek(true)
	opts.SetIterateLowerBound(bytes.Clone(prefix))
	opts.SetIterateUpperBound(db.Prefix(prefix).End)
	it := s.db.NewIterator(opts)
	defer it.Close()
	for it.SeekToLast(); it.Valid(); it.Prev() {
		if limit--; !yield(it.KeySlice().Data(), it.ValueSlice().Data()) || limit == 0 {
			break
		}
	}
	return it.Err()
}

func (s rocksStore) NewBatch() shape.Batch {
	return &rocksBatch{store: s, batch: grocksdb.NewWriteBatch()}
}

type rocksBatch struct {
	store   rocksStore
	batch   *grocksdb.WriteBatch
	operand []byte
}

func (b *rocksBatch) Put(key, value []byte, _ time.Time) { b.batch.Put(key, value) }

func (b *rocksBatch) Delete(key []byte) { b.batch.Delete(key) }

func (b *rocksBatch) Add(key []byte, delta int64) {
	b.operand = appendCounter(b.operand[:0], delta)
	b.batch.Merge(key, b.operand)
}

func (b *rocksBatch) Commit(_ context.Context, durable bool) error {
	defer b.batch.Clear()
	if durable {
		return b.store.db.Write(b.store.durable, b.batch)
	}
	return b.store.db.Write(b.store.unsynced, b.batch)
}
