package vfs_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/emulate"
	"github.com/sluice/sluice/vfs/internal/vfstest"
	"github.com/sluice/sluice/vfs/memfs"
)

func TestLimitFillsTheBudgetWithoutThrottling(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		profile := vfstest.Must(emulate.ParseProfile("pl0"))
		device, limiter := emulate.New(memfs.New(), profile), ratelimit.New(profile.Budget(), ratelimit.Config{})
		defer limiter.Close()
		fsys, ctx := vfs.Limit(device, limiter), ratelimit.WithClass(t.Context(), ratelimit.Flush)
		data, start := vfstest.Noise(1, 16<<20-1), time.Now()
		for i := range 4 {
			vfstest.Check(t, vfs.WriteFile(ctx, fsys, fmt.Sprint(i), data))
		}
		billed, charged := device.Stats(), limiter.Stats().Flush
		vfstest.WantNear(t, "bytes a second", int64(float64(billed.WriteBytes)/time.Since(start).Seconds()), 180e6, 0.06)
		if billed.Throttled != 0 || billed.WriteBytes != charged.WriteBytes || billed.BilledOps != charged.Ops {
			t.Fatalf("the device counted %+v, the limiter %+v", billed, charged)
		}
	})
}

func TestDurableOverwriteIsOneOperation(t *testing.T) {
	s, m := vfstest.MemSubject(t)
	limiter := ratelimit.New(ratelimit.Unlimited, ratelimit.Config{})
	s.FS = vfs.Limit(m, limiter)
	f := s.NewFile(t, "log", vfs.SyncEachWrite)
	for _, want := range []int{1 + vfs.SyncCost.Requests, 1} {
		before := limiter.Stats().Total().Ops
		vfstest.Check(t, f.WriteAt(s.Ctx, vfstest.SectorsOf("abc"), 0))
		if got := limiter.Stats().Total().Ops - before; got != int64(want) {
			t.Fatalf("charged %d operations, want %d", got, want)
		}
	}
}

// A caller that saw another error would release memory that is still in use.
func TestSplitReportsAnAbandonedPiece(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, m := vfstest.MemSubject(t)
		s.FS = vfs.Limit(m, ratelimit.New(ratelimit.Unlimited, ratelimit.Config{}))
		f := s.NewFile(t, "f", vfs.SyncLater)
		m.SetHook(func(_ context.Context, op memfs.Op) memfs.Fault {
			return memfs.Fault{Delay: time.Millisecond + time.Duration(op.Offset)*time.Second, Err: memfs.ErrInjected}
		})
		ctx, cancel := context.WithTimeout(s.Ctx, time.Second)
		defer cancel()
		vfstest.WantErr(t, f.WriteAt(ctx, vfstest.Noise(1, 2*vfs.MaxRequestBytes), 0), context.DeadlineExceeded)
	})
}
