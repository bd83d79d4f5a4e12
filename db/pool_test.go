package db_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/tests/scenario/rig"
	"github.com/sluice/sluice/vfs/memfs"
)

func TestPoolSharesItsBudgetEvenly(t *testing.T) {
	const iops, keys = 1000, 4000
	pool := db.NewPool(ratelimit.Budget{BytesPerSec: 100 * rig.MiB, IOPS: iops}, 2*rig.MiB)
	rig.Run(t, db.Options{Pool: pool}, func(crowded *rig.Store) {
		quiet := rig.New(crowded.T, db.Options{Pool: pool})
		crowded.Fill(0, keys, rig.KiB)
		quiet.Fill(0, keys, rig.KiB)
		quiet.Settle()
		crowded.Settle()
		read := func(s *rig.Store, readers int) (stop func()) {
			return rig.Repeat(readers, func(worker, round int) {
				_, err := s.Get(s.Ctx, rig.Key(int(rig.Value(uint64(worker<<32+round), 1)[0])*15+round%15))
				s.Is(err, nil)
				time.Sleep(10 * time.Microsecond)
			})
		}
		second := func() { time.Sleep(time.Second) }
		defer read(quiet, 4)()
		stop := read(crowded, 40)
		var many rig.Cost
		few := quiet.Cost(func() { many = crowded.Cost(second) })
		stop()
		quiet.Expect(min(few.Reads, many.Reads) > iops*45/100 && few.Reads+many.Reads <= iops, "4 readers made %d reads, and 40 made %d", few.Reads, many.Reads)
		alone := quiet.Cost(second)
		quiet.Expect(alone.Reads > iops*9/10, "beside an idle store: %d reads", alone.Reads)
	})
}

func TestBulkLoadDoesNotHoldUpANeighbour(t *testing.T) {
	pool := db.NewPool(ratelimit.Budget{BytesPerSec: 20 * rig.MiB, IOPS: 3000}, 8*rig.MiB)
	rig.Run(t, db.Options{Pool: pool}, func(s *rig.Store) {
		s.Set([]byte("opens the log"), nil)
		bulk := rig.New(s.T, db.Options{Pool: pool})
		var slowest time.Duration
		stop := rig.Repeat(1, func(_, round int) {
			slowest = max(slowest, rig.Time(func() { s.Is(s.Put(s.Ctx, rig.Key(round), nil), nil) }))
			memory := s.Stats().Memory
			s.Expect(memory.MemtableBytes+memory.RecordBytes+memory.BlockBytes+memory.IndexBytes <= memory.LimitBytes, "%+v", memory)
			time.Sleep(50 * time.Millisecond)
		})
		bulk.Fill(0, 6000, 4*rig.KiB)
		stop()
		// One request of the load takes 12.5 ms of this budget.
		s.Expect(slowest < 30*time.Millisecond, "a small write took %v", slowest)
	})
}

func TestFailedStoresDoNotHoldUpANeighbour(t *testing.T) {
	rig.Run(t, db.Options{Pool: db.NewPool(ratelimit.Unlimited, 4*rig.MiB)}, func(healthy *rig.Store) {
		for range 8 {
			s := rig.New(healthy.T, healthy.Opts)
			s.Hook(func(op memfs.Op) (f memfs.Fault) {
				if op.Kind == memfs.OpWrite && strings.HasSuffix(op.Path, ".sst") {
					f.Err, f.Delay = memfs.ErrInjected, time.Second
				}
				return f
			})
			ctx, cancel := context.WithTimeout(s.Ctx, time.Minute)
			for n := 0; s.NoSync().Put(ctx, rig.Key(n), s.NewValue(4000)) == nil; n++ {
			}
			s.Is(s.Err(), memfs.ErrInjected)
			healthy.Must(healthy.Apply(ctx, healthy.Batch(0, 10, 4000)))
			cancel()
		}
	})
}
