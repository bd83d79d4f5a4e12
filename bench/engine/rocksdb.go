//go:build rocksdb

package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/linxGnu/grocksdb"

	"github.com/sluice/sluice/ycsb"
)

var rocksEngines = []Engine{
	{Name: "rocksdb-lz4", Family: "RocksDB", Open: rocksSettings{
		blockBytes: smallBlockBytes,
		options:    "compression=kLZ4Compression",
	}.open},
	{Name: "rocksdb-rowcache", Family: "RocksDB", Open: rocksSettings{
		blockBytes: smallBlockBytes, rowCache: true, limiter: true,
		options: rocksZSTD,
	}.open},
	{Name: "rocksdb-universal", Family: "RocksDB", Open: rocksSettings{
		blockBytes: largeBlockBytes,
		options:    rocksZSTD + ";compaction_style=kCompactionStyleUniversal;compaction_options_universal={min_merge_width=4}",
	}.open},
	{Name: "rocksdb-blob", Family: "RocksDB", Open: rocksSettings{
		blockBytes: smallBlockBytes,
		options: rocksZSTD + ";enable_blob_files=true;blob_compression_type=kZSTD" +
			";enable_blob_garbage_collection=true;blob_compaction_readahead_size=1048576" +
			fmt.Sprint(";min_blob_size=", minSeparatedBytes),
	}.open},
}

const (
	rocksZSTD = "compression=kZSTD;compression_opts={level=1}"

	// rocksCommon suits a cloud volume and few cores: spinning writers would
	// only take the processor from the one that they wait for.
	rocksCommon = "create_if_missing=true;recycle_log_file_num=3;wal_recovery_mode=kPointInTimeRecovery" +
		";enable_write_thread_adaptive_yield=false;allow_concurrent_memtable_write=false"

	// rocksDirect keeps RocksDB out of the page cache, and has it read ahead in the kernel's place.
	rocksDirect = ";use_direct_reads=true;use_direct_io_for_flush_and_compaction=true" +
		";block_based_table_factory={initial_auto_readahead_size=32768;num_file_reads_for_auto_readahead=1}"

	// rocksShardBits keeps a cache's shards large enough for whole indexes and filters.
	rocksShardBits = 2

	// The case study's limiter, as far as RocksDB's own can go: it knows only bandwidth.
	rocksLimiterPercent  = 90
	rocksLimiterRefill   = 20 * time.Millisecond
	rocksLimiterFairness = 10
)

type rocksSettings struct {
	blockBytes        int
	rowCache, limiter bool
	options           string
}

func (s rocksSettings) open(_ context.Context, c Config) (Store, error) {
	base := grocksdb.NewDefaultOptions()
	base.SetWriteBufferSize(uint64(c.memtableBytes()))
	base.SetMaxWriteBufferNumber(memtableCount)
	base.SetMaxBackgroundJobs(backgroundJobs)
	base.SetMaxBytesForLevelBase(baseLevelBytes)
	if s.limiter && c.Budget.BytesPerSec > 0 {
		base.SetRateLimiter(grocksdb.NewGenericRateLimiter(c.Budget.BytesPerSec/100*rocksLimiterPercent,
			rocksLimiterRefill.Microseconds(), rocksLimiterFairness, grocksdb.RateLimiterModeAllIo, false))
	}

	var caches []*grocksdb.Cache
	blockCacheBytes := c.cacheBytes()
	if s.rowCache {
		blockCacheBytes /= 4
		rowCache := newRocksCache(c.cacheBytes() - blockCacheBytes)
		caches = append(caches, rowCache)
		base.SetRowCache(rowCache)
	}
	blockCache := newRocksCache(blockCacheBytes)
	caches = append(caches, blockCache)
	base.SetBlobCache(blockCache)

	table := grocksdb.NewDefaultBlockBasedTableOptions()
	table.SetBlockCache(blockCache)
	table.SetBlockSize(s.blockBytes)
	table.SetFilterPolicy(grocksdb.NewBloomFilterFull(bloomBitsPerKey))
	table.SetCacheIndexAndFilterBlocks(true)
	table.SetCacheIndexAndFilterBlocksWithHighPriority(true)
	table.SetPinL0FilterAndIndexBlocksInCache(true)
	if c.Traits.PrefixBytes > 0 {
		filterByPrefix(base, table, c.Traits.PrefixBytes)
	}
	base.SetBlockBasedTableFactory(table)
	base.SetMergeOperator(newRocksCounterOperator())

	text := rocksCommon + ";" + s.options
	if !c.PageCache {
		text += rocksDirect
	}
	opts, err := grocksdb.GetOptionsFromString(base, text)
	if err != nil {
		return nil, err
	}
	store := rocksStore{
		caches:       caches,
		read:         grocksdb.NewDefaultReadOptions(),
		withinPrefix: grocksdb.NewDefaultReadOptions(),
		unsynced:     grocksdb.NewDefaultWriteOptions(),
		durable:      grocksdb.NewDefaultWriteOptions(),
	}
	store.withinPrefix.SetPrefixSameAsStart(true)
	store.durable.SetSync(true)
	store.db, err = grocksdb.OpenDb(opts, c.Dir)
	return store, err
}

func newRocksCache(bytes int64) *grocksdb.Cache {
	opts := grocksdb.NewLRUCacheOptions()
	opts.SetCapacity(uint(bytes))
	opts.SetNumShardBits(rocksShardBits)
	return grocksdb.NewLRUCacheWithOptions(opts)
}

type rocksStore struct {
	db                 *grocksdb.DB
	caches             []*grocksdb.Cache
	read, withinPrefix *grocksdb.ReadOptions
	unsynced, durable  *grocksdb.WriteOptions
}

func (s rocksStore) Get(_ context.Context, key, buf []byte) ([]byte, error) {
	value, err := s.db.GetPinned(s.read, key)
	if err != nil {
		return nil, err
	}
	defer value.Destroy()
	if !value.Exists() {
		return nil, ycsb.ErrNotFound
	}
	return append(buf, value.Data()...), nil
}

func (s rocksStore) Put(_ context.Context, key, value []byte, durable bool) error {
	if durable {
		return s.db.Put(s.durable, key, value)
	}
	return s.db.Put(s.unsynced, key, value)
}

func (s rocksStore) Scan(_ context.Context, start []byte, limit int, yield func(key, value []byte) bool) error {
	it := s.db.NewIterator(s.read)
	defer it.Close()
	for it.Seek(start); it.Valid(); it.Next() {
		if limit--; !yield(it.KeySlice().Data(), it.ValueSlice().Data()) || limit == 0 {
			break
		}
	}
	return it.Err()
}

func (s rocksStore) Sync(context.Context) error { return s.db.FlushWAL(true) }

func (s rocksStore) Busy() bool {
	// Not compaction-pending: universal compaction leaves that set when it has nothing to pick.
	flushes, _ := s.db.GetIntProperty("rocksdb.num-running-flushes")
	compactions, _ := s.db.GetIntProperty("rocksdb.num-running-compactions")
	return flushes+compactions > 0
}

func (s rocksStore) Stats() (json.RawMessage, error) {
	return jsonLines(s.db.GetProperty("rocksdb.levelstats"))
}

func (s rocksStore) Close() error {
	s.db.Close()
	for _, cache := range s.caches {
		cache.SetCapacity(0) // The options still refer to it, so it would keep its memory.
	}
	return nil
}
