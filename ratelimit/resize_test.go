package ratelimit

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// readWidely has 20 clients take all the bytes they are offered for a second, beside other work.
func readWidely(t *testing.T, widen bool, merges int) (stats Stats) {
	synctest.Test(t, func(t *testing.T) {
		l := New(pl0, Config{})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		resize := func(maxBytes int) int {
			if widen {
				return maxBytes
			}
			return 4096
		}
		var wg sync.WaitGroup
		for range 20 {
			wg.Go(func() {
				for l.DoResized(ctx, 4096, resize, noIO) == nil {
				}
			})
		}
		for range merges {
			wg.Go(func() {
				for l.Do(WithClass(ctx, Compaction), Request{Bytes: DefaultOpBytes}, noIO) == nil {
				}
			})
		}
		wg.Wait()
		stats = l.Stats()
	})
	return stats
}

func TestWideningTakesOnlyIdleBandwidth(t *testing.T) {
	for _, merges := range []int{0, 4} {
		narrow, wide := readWidely(t, false, merges), readWidely(t, true, merges)
		wantNear(t, "reads", float64(wide.Foreground.Ops), float64(narrow.Foreground.Ops), 0.01)
		wantNear(t, "merged bytes", float64(wide.Compaction.ReadBytes), float64(narrow.Compaction.ReadBytes), 0.02)
		wantNear(t, "all bytes", float64(wide.Total().ReadBytes), float64(wide.Effective.BytesPerSec), 0.03)
	}
}

func TestReadThatIsNoLongerNeededIsNotCounted(t *testing.T) {
	l, called := New(pl0, Config{}), false
	err := l.DoResized(t.Context(), 4096, func(int) int { return 0 }, func() error { called = true; return nil })
	if total := l.Stats().Total(); err != nil || !called || total.Requests+total.Ops+total.ReadBytes != 0 {
		t.Errorf("error %v, called %v, %+v", err, called, total)
	}
}
