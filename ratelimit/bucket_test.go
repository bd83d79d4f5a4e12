package ratelimit

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestLateTimerLosesLittleAndOverfillsNoWindow(t *testing.T) {
	const (
		rate, burst = 4900, 6
		duration    = 20 * time.Second
	)
	var (
		b      bucket
		grants []time.Duration
		random = rand.New(rand.NewPCG(5, 6))
	)
	b.pace(rate, burst)
	for now := time.Duration(0); now < duration; {
		for b.shortfall(1) <= 0 {
			b.take(1)
			grants = append(grants, now)
		}
		sleep := max(minSleep, time.Duration(b.shortfall(1)*float64(time.Second)))
		if random.IntN(100) == 0 {
			sleep += time.Duration(random.Int64N(int64(8 * time.Millisecond)))
		}
		now += sleep
		b.refill(sleep, true)
	}
	wantNear(t, "rate", float64(len(grants))/duration.Seconds(), rate, 0.01)
	const most = rate/10 + burst
	for i, at := range grants[most:] {
		if span := at - grants[i]; span < shortestWindow {
			t.Fatalf("%d grants within %v", most+1, span)
		}
	}
}
