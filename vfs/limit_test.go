package vfs

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/ratelimit"
)

func TestLimitFillsTheBudgetWithoutThrottling(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		profile := must(ParseProfile("pl0"))
		device, limiter := Emulate(NewMem(), profile), ratelimit.New(profile.Budget(), ratelimit.Config{})
		defer limiter.Close()
		fsys, ctx := Limit(device, limiter), ratelimit.WithClass(t.Context(), ratelimit.Flush)
		data, start := noise(1, 16<<20-1), time.Now()
		for i := range 4 {
			check(t, WriteFile(ctx, fsys, fmt.Sprint(i), data))
		}
		billed, charged := device.Stats(), limiter.Stats().Flush
		wantNear(t, "bytes a second", int64(float64(billed.WriteBytes)/time.Since(start).Seconds()), 180e6, 0.06)
		if billed.Throttled != 0 || billed.WriteBytes != charged.WriteBytes || billed.BilledOps != charged.Ops {
			t.Fatalf("the device counted %+v, the limiter %+v", billed, charged)
		}
	})
}

func TestDurableOverwriteIsOneOperation(t *testing.T) {
	s, m := memSubject(t)
	limiter := ratelimit.New(ratelimit.Unlimited, ratelimit.Config{})
	s.FS = Limit(m, limiter)
	f := s.create(t, "log", SyncEachWrite)
	for _, want := range []int{1 + syncCost.requests, 1} {
		before := limiter.Stats().Total().Ops
		check(t, f.WriteAt(s.ctx, sectorsOf("abc"), 0))
		if got := limiter.Stats().Total().Ops - before; got != int64(want) {
			t.Fatalf("charged %d operations, want %d", got, want)
		}
	}
}

// A caller that saw another error would release memory that is still in use.
func TestSplitReportsAnAbandonedPiece(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, m := memSubject(t)
		s.FS = Limit(m, ratelimit.New(ratelimit.Unlimited, ratelimit.Config{}))
		f := s.create(t, "f", SyncLater)
		m.SetHook(func(_ context.Context, op Op) Fault {
			return Fault{Delay: time.Millisecond + time.Duration(op.Offset)*time.Second, Err: ErrInjected}
		})
		ctx, cancel := context.WithTimeout(s.ctx, time.Second)
		defer cancel()
		wantErr(t, f.WriteAt(ctx, noise(1, 2*MaxRequestBytes), 0), context.DeadlineExceeded)
	})
}
