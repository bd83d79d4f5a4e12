package engine

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable/block"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/sluice/sluice/ycsb"
)

var pebbleEngines = []Engine{
	pebbleSettings{block.SnappyCompression, smallBlockBytes, false}.engine("pebble-snappy"),
	pebbleSettings{zstdLevel1(), largeBlockBytes, false}.engine("pebble-zstd"),
	pebbleSettings{zstdLevel1(), smallBlockBytes, true}.engine("pebble-separated"),
}

// zstdLevel1 is Pebble's profile for that level, less its trials of a faster codec.
func zstdLevel1() *block.CompressionProfile {
	profile := *block.BalancedCompression
	profile.AdaptiveReductionCutoffPercent = 0
	return &profile
}

type pebbleSettings struct {
	compression    *block.CompressionProfile
	blockBytes     int
	separateValues bool
}

func (s pebbleSettings) engine(name string) Engine {
	return Engine{Name: name, Family: "Pebble", Open: s.open, PebbleOptions: s.options}
}

func (s pebbleSettings) open(_ context.Context, c Config) (Store, error) {
	d, err := pebble.Open(c.Dir, s.options(c))
	return pebbleStore{d, c.Traits.OftenAbsent}, err
}

func (s pebbleSettings) options(c Config) *pebble.Options {
	opts := &pebble.Options{
		FormatMajorVersion:          pebble.FormatNewest,
		Merger:                      counterMerger,
		Logger:                      errorsOnly{pebble.DefaultLogger},
		CacheSize:                   c.MemoryBytes, // Pebble takes its memtables out of this
		MemTableSize:                uint64(c.memtableBytes()),
		MemTableStopWritesThreshold: memtableCount,
		LBaseMaxBytes:               baseLevelBytes,
		L0StopWritesThreshold:       36, // as RocksDB; a lower limit has a load rewrite its data more often
		L0CompactionFileThreshold:   8,  // or a wide, shallow level 0 stays, and every scan reads it
		CompactionConcurrencyRange:  func() (int, int) { return 1, backgroundJobs - 1 },
	}
	opts.TargetFileSizes[0] = 16 << 20 // the default of 2 MiB spends the budget on syncing small files
	// A second compaction for a deep level 0 would only merge that level into itself.
	opts.Experimental.L0CompactionConcurrency = opts.L0StopWritesThreshold + 1
	// Lower levels inherit from the first.
	opts.Levels[0] = pebble.LevelOptions{
		BlockSize:      s.blockBytes,
		IndexBlockSize: 256 << 10,
		FilterPolicy:   bloom.FilterPolicy(bloomBitsPerKey),
		Compression:    func() *block.CompressionProfile { return s.compression },
	}
	if c.Traits.PrefixBytes > 0 {
		opts.Comparer = prefixComparer(c.Traits.PrefixBytes)
	}
	if !c.PageCache {
		opts.FS = &readAheadFS{FS: directFS{vfs.Default}}
		if c.Volume != nil {
			opts.FS = &readAheadFS{FS: emulatedFS{vfs.Default, c.Volume}}
		}
		// readAheadFS needs to tell a compaction's reads from a scan's.
		opts.Local.ReadaheadConfig = objstorageprovider.NewReadaheadConfig()
		opts.Local.ReadaheadConfig.Set(objstorageprovider.FadviseSequential, objstorageprovider.SysReadahead)
	}
	opts.Experimental.ValueSeparationPolicy = func() pebble.ValueSeparationPolicy {
		return pebble.ValueSeparationPolicy{
			Enabled:               s.separateValues,
			MinimumSize:           minSeparatedBytes,
			MaxBlobReferenceDepth: 100,
			RewriteMinimumAge:     time.Minute,
			TargetGarbageRatio:    0.5,
		}
	}
	return opts
}

type errorsOnly struct{ pebble.Logger }

func (errorsOnly) Infof(string, ...any) {}

type pebbleStore struct {
	db          *pebble.DB
	oftenAbsent bool
}

func (s pebbleStore) Get(ctx context.Context, key, buf []byte) ([]byte, error) {
	if s.oftenAbsent {
		return s.getFiltered(ctx, key, buf)
	}
	value, pin, err := s.db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, ycsb.ErrNotFound
	}
	if err != nil {
		return nil, err
	}
	buf = append(buf, value...)
	return buf, pin.Close()
}

func (s pebbleStore) Put(_ context.Context, key, value []byte, durable bool) error {
	if durable {
		return s.db.Set(key, value, pebble.Sync)
	}
	return s.db.Set(key, value, pebble.NoSync)
}

func (s pebbleStore) Scan(_ context.Context, start []byte, limit int, yield func(key, value []byte) bool) error {
	it, err := s.db.NewIter(nil)
	if err != nil {
		return err
	}
	return visit(it, it.SeekGE(start), it.Next, limit, yield)
}

// visit yields up to limit records from where it stands, and closes it.
func visit(it *pebble.Iterator, valid bool, step func() bool, limit int, yield func(key, value []byte) bool) error {
	for ; valid; valid = step() {
		value, err := it.ValueAndErr()
		if err != nil {
			return errors.Join(err, it.Close())
		}
		if limit--; !yield(it.Key(), value) || limit == 0 {
			break
		}
	}
	return it.Close()
}

func (s pebbleStore) Sync(context.Context) error { return s.db.LogData(nil, pebble.Sync) }

func (s pebbleStore) Busy() bool {
	m := s.db.Metrics()
	return m.Flush.NumInProgress+m.Compact.NumInProgress > 0
}

func (s pebbleStore) Stats() (json.RawMessage, error) { return jsonLines(s.db.Metrics().String()) }

func (s pebbleStore) Close() error { return s.db.Close() }

// jsonLines keeps a peer's table of statistics readable inside JSON.
func jsonLines(text string) (json.RawMessage, error) {
	return json.Marshal(strings.Split(strings.TrimSpace(text), "\n"))
}
