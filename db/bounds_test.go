package db_test

import (
	"math/rand/v2"
	"testing"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/internal/scenario/rig"
	"github.com/sluice/sluice/ratelimit"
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
