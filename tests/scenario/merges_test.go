package scenario

import (
	"context"
	"maps"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/tests/scenario/rig"
)

func slowVolume(memoryBytes, bytesPerSec int64) db.Options {
	return db.Options{
		MemoryBytes: memoryBytes, Budget: ratelimit.Budget{BytesPerSec: bytesPerSec, IOPS: 1000},
		Compression: db.NoCompression, NoPageCache: true,
	}
}

// runOnSlowVolume gives test a store of 8 MB in which every slice has something to merge. A step
// is two seconds of the bandwidth, so each slice takes several.
func runOnSlowVolume(t *testing.T, test func(*rig.Store)) {
	rig.Run(t, slowVolume(2*rig.MiB, 100*rig.MiB), func(s *rig.Store) {
		const keys = 500
		s.Fill(0, keys, 16*rig.KiB)
		s.CompactAll()
		for n := 0; n < keys; n += 20 {
			s.Erase(rig.Key(n), append(rig.Key(n), 0))
			s.Set(rig.Key(n+1), []byte("new"))
		}
		s.Opts.Budget.BytesPerSec = 64 * rig.KiB
		s.Reopen()
		test(s)
		s.Opts.Budget = ratelimit.Unlimited
		s.Reopen()
		s.Verify()
	})
}

func TestACrashLosesOneStepOfAMerge(t *testing.T) {
	runOnSlowVolume(t, func(s *rig.Store) {
		const life = 12 * time.Second // too short for a slice
		before := s.Files(s.Dir, ".sst")
		ctx, cancel := context.WithTimeout(s.Ctx, life)
		defer cancel()
		s.Is(s.Compact(ctx, nil, nil), context.DeadlineExceeded)
		s.Expect(s.Stats().Writes.Merges == 0, "a merge has ended")
		s.Kill()

		report, err := db.Check(s.Ctx, s.Dir, db.Options{FS: s.Disk, Budget: ratelimit.Unlimited})
		s.Expect(err == nil && len(report.Problems) == 0, "Check gives %v, %+v", err, report)
		s.Open()
		s.Must(s.Close()) // by which time unfinished tables are gone
		after := s.Files(s.Dir, ".sst")
		maps.DeleteFunc(after, func(name string, _ int64) bool { return before[name] > 0 })
		s.Expect(len(after) > 0, "the crash has lost all of the merge")
		s.Open()
	})
}

func TestAMergeFreesItsInputsAsItGoes(t *testing.T) {
	runOnSlowVolume(t, func(s *rig.Store) {
		live, most := s.TableBytes(s.Dir), int64(0)
		stop := rig.Repeat(1, func(int, int) {
			time.Sleep(200 * time.Millisecond)
			most = max(most, s.TableBytes(s.Dir))
		})
		s.Must(s.Compact(s.Ctx, nil, rig.Key(100)))
		stop()
		s.Expect(most-live < live/9, "merging an eighth of %d bytes at a time took %d more", live, most-live)
	})
}

func TestAnIngestKeepsNoMergedTable(t *testing.T) {
	rig.Run(t, slowVolume(4*rig.MiB, 100*rig.MiB), func(s *rig.Store) {
		s.Fill(0, 500, 4*rig.KiB)
		s.Flush()
		s.Must(s.Ingest(s.Ctx, db.IngestOptions{}, func(*db.Ingester) error {
			s.Erase(nil, nil)
			s.Settle()
			s.Expect(s.TableBytes(s.Dir) == 0, "%d bytes of deleted tables are left", s.TableBytes(s.Dir))
			return nil
		}))
	})
}

func TestScansBesideWritersMeetFewRuns(t *testing.T) {
	opts := slowVolume(16*rig.MiB, 4*rig.MiB)
	opts.Budget.IOPS = 200
	rig.Run(t, opts, func(s *rig.Store) {
		const keys = 1 << 26
		value := rig.Value(1, 4*rig.KiB)
		defer rig.Repeat(2, func(int, int) { s.Is(s.NoSync().Put(s.Ctx, rig.Key(rand.IntN(keys)), value), nil) })()
		time.Sleep(12 * time.Second)
		s.Expect(len(s.Stats().Tree.Runs) > 20, "with no scans there are only %d runs", len(s.Stats().Tree.Runs))

		var scans atomic.Int64
		defer rig.Repeat(1, func(int, int) {
			s.Count(db.Range{Start: rig.Key(rand.IntN(keys)), Limit: 10})
			scans.Add(1)
			time.Sleep(10 * time.Millisecond)
		})()
		time.Sleep(50 * time.Second)
		before, scansBefore := s.Stats(), scans.Load()
		time.Sleep(10 * time.Second)
		after := s.Stats()
		each := float64(after.Volumes[0].IO.Foreground.Ops-before.Volumes[0].IO.Foreground.Ops) / float64(scans.Load()-scansBefore)
		s.Expect(each <= 12, "a scan costs %.1f operations, with %d runs", each, len(after.Tree.Runs))
		s.Expect(after.Writes.UserBytes-before.Writes.UserBytes > rig.MiB/2, "the writers have all but stopped")
	})
}

func TestCompactMakesLargeRequests(t *testing.T) {
	rig.Run(t, slowVolume(32*rig.MiB, 20*rig.MiB), func(s *rig.Store) {
		value := rig.Value(1, 32*rig.KiB)
		for _, n := range rand.New(rand.NewPCG(1, 1)).Perm(3000) {
			s.Must(s.NoSync().Put(s.Ctx, rig.Key(n), value))
		}
		s.Flush()
		cost := s.Cost(s.CompactAll)
		each := (cost.ReadBytes + cost.WriteBytes) / (cost.Reads + cost.Writes + cost.Syncs)
		s.Expect(each >= 128*rig.KiB, "%d KiB an operation: %+v", each/rig.KiB, cost)
	})
}

func TestNotSettledWhileADeletedRangeIsOnDisk(t *testing.T) {
	rig.Run(t, slowVolume(4*rig.MiB, rig.MiB), func(s *rig.Store) {
		s.Fill(0, 1000, 4*rig.KiB)
		s.Settle()
		s.Erase(rig.Key(110), rig.Key(430))
		for !s.Stats().Tree.Settled {
			time.Sleep(time.Millisecond)
		}
		settled := s.Stats().Tree.TableBytes
		time.Sleep(time.Minute)
		s.Expect(s.Stats().Tree.TableBytes == settled, "it was settled at %d bytes, and then had %d", settled, s.Stats().Tree.TableBytes)
	})
}

func TestTinyStoresTakeLittleDisk(t *testing.T) {
	pool := db.NewPool(ratelimit.Budget{BytesPerSec: 20 * rig.MiB, IOPS: 1000}, 256*rig.MiB)
	rig.Run(t, db.Options{Pool: pool}, func(first *rig.Store) {
		for _, s := range []*rig.Store{first, rig.New(first.T, db.Options{Pool: pool})} {
			for range 2 { // with the key in the log, and in a table
				s.Set(rig.Key(1), []byte("value"))
				time.Sleep(time.Minute)
				s.Expect(s.Disk.Stats().UsedBytes < rig.MiB, "one key takes %d bytes: %v", s.Disk.Stats().UsedBytes, s.Files(s.Dir, ""))
				s.Reopen()
			}
		}
	})
}
