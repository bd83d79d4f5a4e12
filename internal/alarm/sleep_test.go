package alarm

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestSleepInAndOutOfBubbles(t *testing.T) {
	for range 2 {
		start := time.Now()
		if err := Sleep(t.Context(), 200*time.Microsecond); err != nil || time.Since(start) < 200*time.Microsecond || Virtual() {
			t.Errorf("outside: %v after %v, Virtual() = %v", err, time.Since(start), Virtual())
		}
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			if err := Sleep(t.Context(), time.Hour); err != nil || time.Since(start) != time.Hour || !Virtual() {
				t.Errorf("inside: %v after %v, Virtual() = %v", err, time.Since(start), Virtual())
			}
		})
	}
}

func TestSleepEndsWithItsContext(t *testing.T) {
	cancelled := func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		for _, d := range []time.Duration{time.Hour, 0} {
			if err := Sleep(ctx, d); err != context.DeadlineExceeded {
				t.Errorf("Sleep(%v) = %v", d, err)
			}
		}
	}
	cancelled(t)
	synctest.Test(t, cancelled)
}

// The time for each operation, less 100 µs, is how late Sleep is.
func BenchmarkSleep100us(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		if err := Sleep(b.Context(), 100*time.Microsecond); err != nil {
			b.Fatal(err)
		}
	}
}
