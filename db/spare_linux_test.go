package db_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/ycsb/dataset"
)

// BenchmarkPageCache reads a store that fits in the page cache, and is four times its own memory.
func BenchmarkPageCache(b *testing.B) {
	const records = 400_000
	opts := db.Options{MemoryBytes: 60 << 20}
	store := reopened(b, opts, records, 1024)
	b.Run("Get", func(b *testing.B) {
		measureReads(b, store, func() error {
			_, err := store.Get(b.Context(), scatteredKey(rand.IntN(records)))
			return err
		})
	})
	b.Run("Scan50", func(b *testing.B) { measureScans(b, store, records, 50) })
}

// BenchmarkLargeValues scans stores that fit in their own memory.
func BenchmarkLargeValues(b *testing.B) {
	for _, valueBytes := range []int{64 << 10, 4 << 20} {
		records := 40 << 20 / valueBytes
		b.Run(fmt.Sprintf("%dKiB", valueBytes>>10), func(b *testing.B) {
			measureScans(b, reopened(b, db.Options{}, records, valueBytes), records, 5)
		})
	}
}

func scatteredKey(n int) []byte {
	const oddMixer = 0x9e3779b97f4a7c15
	key := binary.BigEndian.AppendUint64(make([]byte, 0, 16), uint64(n)*oddMixer)
	return binary.BigEndian.AppendUint64(key, uint64(n))
}

// reopened returns a store on a real disk, in the shape that loading it has left.
func reopened(b *testing.B, opts db.Options, records, valueBytes int) *db.DB {
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	values, err := dataset.Generate("medium", dataset.Fixed(min(valueBytes, 1<<20)))
	must(err)
	dir := b.TempDir()
	opts.Create, opts.Budget = true, ratelimit.Unlimited
	store, err := db.Open(b.Context(), dir, opts)
	must(err)
	var value []byte
	for n := range records {
		key := scatteredKey(n)
		for value = value[:0]; len(value) < valueBytes; {
			value = values.Append(value, binary.AppendUvarint(key, uint64(len(value))), 0)
		}
		must(store.NoSync().Put(b.Context(), key, value))
	}
	must(store.Close())
	opts.Create, opts.ReadOnly = false, true // so that no merge runs meanwhile
	store, err = db.Open(b.Context(), dir, opts)
	must(err)
	b.Cleanup(func() { must(store.Close()) })
	must(store.Scan(b.Context(), db.Range{KeysOnly: true}, func(_, _ []byte) bool { return true }))
	return store
}

func measureScans(b *testing.B, store *db.DB, records, limit int) {
	var sum byte
	visit := func(_, value []byte) bool {
		const cacheLineBytes = 64
		for i := 0; i < len(value); i += cacheLineBytes {
			sum += value[i]
		}
		return true
	}
	measureReads(b, store, func() error {
		span := db.Range{Start: scatteredKey(rand.IntN(records)), Limit: limit}
		return store.Scan(b.Context(), span, visit)
	})
}

// measureReads reports processor time, the kernel's included, which other work on the machine disturbs less than it does the clock.
func measureReads(b *testing.B, store *db.DB, read func() error) {
	for warm := processorTime(b) + time.Second; processorTime(b) < warm; { // until the caches have touched their memory
		if err := read(); err != nil {
			b.Fatal(err)
		}
	}
	before, began := store.Stats().Reads, processorTime(b)
	for b.Loop() {
		if err := read(); err != nil {
			b.Fatal(err)
		}
	}
	after, n := store.Stats(), float64(b.N)
	b.ReportMetric(float64(processorTime(b)-began)/n, "cpu-ns/op")
	b.ReportMetric(float64(after.Reads.PageCacheHits-before.PageCacheHits)/n, "page-cache-reads/op")
	b.ReportMetric(float64(after.Reads.BlockMiss-before.BlockMiss)/n, "volume-reads/op")
	b.ReportMetric(float64(len(after.Tree.Runs)), "runs")
}

func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
