package probe

import (
	"math/rand/v2"
	"testing"
	"time"
)

// drawTrace completes requests at about topSpeed a second, the nth no earlier than allowed says.
func drawTrace(seed uint64, topSpeed float64, allowed func(n int, at time.Duration) time.Duration) trace {
	random := rand.New(rand.NewPCG(seed, 0))
	var t trace
	for at := time.Duration(0); at < overloadTime; {
		at = max(at, allowed(len(t), at)) + seconds((0.5+random.Float64())/topSpeed)
		t = append(t, sample{done: at})
	}
	return t
}

func always(int, time.Duration) time.Duration { return 0 }

func steadyPulse() trace { return drawTrace(0, 500, always) }

func TestWindowsOfEveryLength(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for window := 5 * time.Millisecond; window <= 4*time.Second; window = window * 3 / 2 {
		perSec := 1000 + 3000*random.Float64()
		topSpeed := perSec * (1.2 + 10*random.Float64()*random.Float64())
		p := findPlateau(drawTrace(random.Uint64(), topSpeed, func(n int, _ time.Duration) time.Duration {
			return seconds(float64(n)/perSec) / window * window
		}), steadyPulse())
		wantNear(t, "window", p.window.Seconds(), window.Seconds(), 0.01)
		wantNear(t, "rate", p.perSec, perSec, 0.01)
	}
}

func TestContinuousRefill(t *testing.T) {
	const perSec, credit = 3000, 700 * time.Millisecond
	p := findPlateau(drawTrace(1, 20_000, func(n int, _ time.Duration) time.Duration {
		return seconds(float64(n)/perSec) - credit
	}), steadyPulse())
	wantNear(t, "window", p.window.Seconds(), credit.Seconds(), 0.02)
	wantNear(t, "rate", p.perSec, perSec, 0.01)
}

func TestHangsAreNoLimit(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 1))
		p := findPlateau(drawTrace(seed, 4000, func(n int, at time.Duration) time.Duration {
			if n == 25_000 {
				return at + time.Duration(seed)*300*time.Millisecond
			}
			if random.IntN(500) == 0 {
				return at + seconds(0.02*random.ExpFloat64())
			}
			return 0
		}), steadyPulse())
		if p.window != 0 {
			t.Errorf("seed %d: got %+v, want no limit", seed, p)
		}
	}
}

func TestProcessorQuotaIsNoLimit(t *testing.T) {
	const period, quota = 100 * time.Millisecond, 40 * time.Millisecond
	scheduled := func(_ int, at time.Duration) time.Duration {
		if at%period < quota {
			return 0
		}
		return (at/period + 1) * period
	}
	if p := findPlateau(drawTrace(1, 8000, scheduled), drawTrace(2, 500, scheduled)); p.window != 0 || !p.paused {
		t.Errorf("got %+v, want the pauses noticed and no limit", p)
	}
}
