package db_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/tests/scenario/rig"
	"github.com/sluice/sluice/vfs"
)

func TestRunsStayBoundedUnderEndlessInserts(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: rig.MiB, Budget: ratelimit.Budget{BytesPerSec: 8 * rig.MiB, IOPS: 3000}}, func(s *rig.Store) {
		most := 0
		for range 9000 {
			s.Must(s.NoSync().Put(s.Ctx, s.NewValue(16), s.NewValue(4*rig.KiB)))
			most = max(most, len(s.Stats().Tree.Runs))
		}
		s.Expect(most <= compaction.MaxRuns, "%d runs", most)
		s.Expect(s.Stats().Writes.Flushes > 2*compaction.MaxRuns, "too few flushes to reach the bound")
	})
}

func TestSpaceStaysBoundedUnderEndlessOverwrites(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: rig.MiB, Budget: ratelimit.Budget{BytesPerSec: 8 * rig.MiB, IOPS: 3000}}, func(s *rig.Store) {
		const keys = 1000
		s.Fill(0, keys, 4*rig.KiB)
		s.CompactAll()
		live, most := s.Stats().Tree.TableBytes, int64(0)
		random := rand.New(rand.NewPCG(1, 1))
		for range 6 * keys {
			s.Must(s.NoSync().Put(s.Ctx, rig.Key(random.IntN(keys)), s.NewValue(4*rig.KiB)))
			most = max(most, s.Stats().Tree.TableBytes)
		}
		inMemtables := s.Opts.MemoryBytes / 2 // which MaxGarbage does not count
		s.Expect(float64(most-live-inMemtables) <= compaction.MaxGarbage*float64(live), "%d bytes of tables for %d of live data", most, live)
	})
}

func TestLogStaysBoundedUnderAGrowingValue(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: 4 * rig.MiB, Budget: ratelimit.Unlimited}, func(s *rig.Store) {
		for size := 32 * rig.KiB; size < 200*rig.KiB; size += vfs.SectorBytes {
			s.Set(rig.Key(1), s.NewValue(size))
			s.Flush()
		}
		s.Expect(len(s.Files(s.Dir, ".wal")) <= 6, "the log is %v", s.Files(s.Dir, ".wal"))
	})
}

// longKey gives every few blocks a long prefix of their own, which summaries must hold.
func longKey(n int) []byte {
	group := n / 16
	return slices.Concat(rig.Key(group), rig.Value(uint64(group), 12_000), rig.Key(n))
}

func valueAt(n int) []byte { return rig.Value(uint64(n), 2500) }

func ingestLongKeys(s *rig.Store, count int) {
	s.Must(s.Ingest(s.Ctx, db.IngestOptions{}, func(in *db.Ingester) (err error) {
		for n := 0; n < count && err == nil; n++ {
			err = in.Put(longKey(n), valueAt(n))
		}
		return err
	}))
}

func TestSummariesStayWithinTheMemory(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: rig.MiB, Budget: ratelimit.Unlimited}, func(s *rig.Store) {
		const count = 6000
		ingestLongKeys(s, count)
		for i := range count {
			n := i * 7919 % count
			value, err := s.Get(s.Ctx, longKey(n))
			s.Expect(bytes.Equal(value, valueAt(n)), "key %d is wrong: %v", n, err)
		}
		m := s.Stats().Memory
		s.Expect(m.IndexBytes+m.BlockBytes+m.RecordBytes > m.LimitBytes/4, "summaries have crowded out the cache: %+v", m)
	})
}

// These tables end when their index is full, well short of their target size.
func TestSettledStoreStopsMerging(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: 4 << 30, Budget: ratelimit.Unlimited}, func(s *rig.Store) {
		s.Delay(time.Millisecond)
		ingestLongKeys(s, 30_000)
		time.Sleep(3 * time.Second)
		stats := s.Stats()
		s.Expect(stats.Tree.Runs[0].Tables >= 8 && stats.Writes.Merges == 0, "%d merges of %+v", stats.Writes.Merges, stats.Tree.Runs)
	})
}

func TestPagedIndexesAreNotReadOverAndOver(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: 4 * rig.MiB, Budget: ratelimit.Unlimited}, func(s *rig.Store) {
		const count = 6000
		merging := s.Cost(func() {
			for range 3 {
				ingestLongKeys(s, count)
			}
			s.CompactAll()
		})
		s.Expect(merging.ReadBytes < 2*merging.WriteBytes, "ingests and their merges cost %+v", merging)
		for n := 0; n < count; n += 200 {
			s.Must(s.DeleteRange(s.Ctx, longKey(n), longKey(n+1)))
		}
		time.Sleep(30 * time.Second)
		idle := s.Cost(func() { time.Sleep(10 * time.Second) })
		s.Expect(idle == rig.Cost{}, "an idle store cost %+v", idle)
	})
}
