package scenario

import (
	"io"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/tests/scenario/rig"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/memfs"
)

func TestEveryClassAdvancesUnderATightBudget(t *testing.T) {
	opts := db.Options{MemoryBytes: 4 * rig.MiB, Budget: ratelimit.Budget{BytesPerSec: 4 * rig.MiB, IOPS: 100}}
	rig.Run(t, opts, func(s *rig.Store) {
		const writers, readers, keys = 32, 8, 6000
		s.Fill(0, keys, rig.KiB)
		var writes, reads atomic.Int64
		stop := rig.Repeat(writers+readers, func(worker, round int) {
			n := (worker*1009 + round*7919) % keys
			if worker < writers {
				s.Is(s.Put(s.Ctx, rig.Key(n), rig.Value(uint64(round*keys+n), rig.KiB)), nil)
				writes.Add(1)
				return
			}
			_, err := s.Get(s.Ctx, rig.Key(n))
			s.Is(err, nil)
			reads.Add(1)
			time.Sleep(time.Millisecond)
		})
		for window := range 6 {
			before := s.Stats().Volumes[0].IO
			time.Sleep(10 * time.Second)
			after := s.Stats()
			for _, class := range ratelimit.Classes {
				wanted := class != ratelimit.Compaction || after.Tree.Debt > 0
				s.Expect(!wanted || after.Volumes[0].IO.Class(class).Ops > before.Class(class).Ops, "window %d: no %v I/O", window, class)
			}
			s.Expect(writes.Swap(0) > 0 && reads.Swap(0) > 0, "window %d: writers or readers starved", window)
		}
		stop()
		s.Expect(s.Stats().Volumes[0].IO.Compaction.WriteBytes > 0, "no merge advanced under load")
		s.Settle()
	})
}

func TestBulkWorkStaysWithinIOPS(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: 8 * rig.MiB}, func(s *rig.Store) {
		const iops, keys = 500, 8000
		s.Fill(0, keys, 4*rig.KiB)
		s.Opts.Budget = ratelimit.Budget{BytesPerSec: 125 * rig.MiB, IOPS: iops}
		s.Reopen()
		var requests []time.Time
		s.Hook(func(op memfs.Op) (f memfs.Fault) {
			for range (op.Bytes + vfs.MaxRequestBytes - 1) / vfs.MaxRequestBytes {
				requests = append(requests, time.Now())
			}
			return f
		})
		var gets atomic.Int64
		tick := time.Tick(10 * time.Millisecond)
		stop := rig.Repeat(4, func(worker, round int) {
			<-tick
			_, err := s.Get(s.Ctx, rig.Key((worker*1009+round*7919)%keys))
			s.Is(err, nil)
			gets.Add(1)
		})
		took := rig.Time(func() {
			var wg sync.WaitGroup
			wg.Go(func() { s.Is(s.Scan(s.Ctx, db.Range{}, func(_, _ []byte) bool { return true }), nil) })
			wg.Go(func() { _, err := s.BackupTo(s.Ctx, io.Discard); s.Is(err, nil) })
			wg.Go(func() { s.Is(s.Compact(s.Ctx, nil, nil), nil) })
			wg.Wait()
		})
		s.Expect(float64(gets.Load()) >= 95*took.Seconds(), "%d gets in %v", gets.Load(), took)
		stop()
		s.Must(s.Close())
		s.Expect(len(requests) > iops, "only %d requests", len(requests))
		for i := iops; i < len(requests); i++ {
			if span := requests[i].Sub(requests[i-iops]); span < time.Second {
				s.T.Fatalf("%d requests in %v", iops+1, span)
			}
		}
	})
}

func TestSlowSyncsLeaveBandwidthInUse(t *testing.T) {
	const bandwidth = 16 * rig.MiB
	rig.Run(t, db.Options{MemoryBytes: 32 * rig.MiB, Budget: ratelimit.Budget{BytesPerSec: bandwidth, IOPS: 3000}}, func(s *rig.Store) {
		s.Hook(func(op memfs.Op) (f memfs.Fault) {
			if op.Kind == memfs.OpSync || op.Kind == memfs.OpSyncDir {
				f.Delay = 25 * time.Millisecond
			}
			return f
		})
		var took time.Duration
		cost := s.Cost(func() { took = rig.Time(func() { s.Fill(0, 16_000, 4*rig.KiB) }) })
		writes := s.Stats().Writes
		used := float64(cost.ReadBytes+cost.WriteBytes) / took.Seconds() / bandwidth
		s.Expect(used > 0.85, "%.0f%% of the bandwidth was used, and writers waited %v", 100*used, writes.PacingWait)
		const syncsEach = 16 // a table for each slice, side by side; the directory; the manifest
		s.Expect(cost.Syncs <= syncsEach*(writes.Flushes+writes.Merges), "%d syncs for %d flushes and %d merges", cost.Syncs, writes.Flushes, writes.Merges)
	})
}

func TestWideMergeLeavesMemoryForIndexes(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: 2 * rig.MiB}, func(s *rig.Store) {
		const runs, keysEach = 16, 300
		for run := range runs {
			s.Must(s.Ingest(s.Ctx, db.IngestOptions{}, func(in *db.Ingester) (err error) {
				for n := 0; n < keysEach && err == nil; n++ {
					err = in.Put(rig.Key(n*runs+run), s.NewValue(4*rig.KiB))
				}
				return err
			}))
		}
		cost := s.Cost(s.CompactAll)
		s.Expect(cost.Reads < runs*keysEach/4, "the merge rereads indexes: %+v", cost)
	})
}
