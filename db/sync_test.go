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

// Such a flush is divided among the processors, and here one part fails the first time.
func TestSyncOfABulkLoad(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: 64 * rig.MiB}, func(s *rig.Store) {
		for n := range 1000 {
			s.Must(s.Write(s.NoSync(), s.Batch(n%700*8, n%700*8+8, rig.KiB)))
		}
		failed := false
		s.Hook(func(op memfs.Op) (f memfs.Fault) {
			if op.Kind == memfs.OpSync && strings.HasSuffix(op.Path, ".sst") && !failed {
				failed, f.Err = true, memfs.ErrInjected
			}
			return f
		})
		s.Must(s.Sync(s.Ctx))
		s.Expect(failed && s.Stats().Writes.LogBytes == 0, "the load went to the log")
		s.Verify()
		s.CutPower()
		s.Open()
		s.Verify()
	})
}

func TestDurableCallThatWritesNothingSyncsEarlierWrites(t *testing.T) {
	for _, call := range []func(*rig.Store) error{
		func(s *rig.Store) error { return s.Apply(s.Ctx, new(db.Batch)) },
		func(s *rig.Store) error { return s.Update(s.Ctx, func(*db.Txn) error { return nil }) },
	} {
		rig.Run(t, db.Options{}, func(s *rig.Store) {
			s.Must(s.Write(s.NoSync(), s.Batch(0, 1, 10)))
			s.Must(call(s))
			again := s.Cost(func() { s.Must(call(s)) })
			s.Expect(again == rig.Cost{}, "with nothing pending it cost %+v", again)
			s.CutPower()
			s.Open()
			s.Verify()
		})
	}
}

func TestNoSyncWriteIsLoggedWhileItsFlushIsStalled(t *testing.T) {
	rig.Run(t, db.Options{Budget: ratelimit.Unlimited}, func(s *rig.Store) {
		s.Hook(func(op memfs.Op) (fault memfs.Fault) {
			if strings.HasSuffix(op.Path, ".sst") {
				fault.Delay = time.Minute
			}
			return fault
		})
		s.Must(s.Write(s.NoSync(), s.Batch(0, 3, 100)))
		ctx, cancel := context.WithTimeout(s.Ctx, time.Millisecond)
		defer cancel()
		s.Is(s.Compact(ctx, nil, nil), context.DeadlineExceeded) // which seals the memtable
		time.Sleep(time.Second)
		s.Kill()
		s.Hook(func(memfs.Op) memfs.Fault { return memfs.Fault{} })
		s.Open()
		s.Verify()
	})
}
