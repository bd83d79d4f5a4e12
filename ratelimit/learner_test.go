package ratelimit

import (
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"
)

// virtual runs f on virtual time, beside other tests.
func virtual(t *testing.T, f func(*testing.T)) {
	t.Parallel()
	synctest.Test(t, f)
}

func wantSettled(t *testing.T, when string, l *Limiter, p *provider, d time.Duration) {
	t.Helper()
	used, throttled := p.measure(d)
	t.Logf("%s: %.1f%% used, %.3f%% throttled, learned %v", when, 100*used, 100*throttled, l.Learned())
	if used < 0.85 || throttled > 0.003 {
		t.Errorf("%s: want over 85%% used and under 0.3%% throttled", when)
	}
}

func TestLearnsAndFollows(t *testing.T) {
	const ms = time.Millisecond
	mixed := clients{12, Foreground, []int{4 << 10, 4 << 10, 4 << 10, 16 << 10, 64 << 10, 256 << 10}}
	for name, c := range map[string]struct {
		volume Budget
		window time.Duration
		stated Budget
		load   []clients
	}{
		"reads":             {volume: Budget{IOPS: 800, BytesPerSec: 90e6}, window: 100 * ms, load: []clients{readers(8)}},
		"reads, 1 s":        {volume: Budget{IOPS: 500, BytesPerSec: 90e6}, window: 1000 * ms, load: []clients{readers(20)}},
		"one reader":        {volume: Budget{IOPS: 400, BytesPerSec: 90e6}, window: 250 * ms, load: []clients{readers(1)}},
		"bulk":              {volume: Budget{IOPS: 5000, BytesPerSec: 180e6}, window: 100 * ms, load: []clients{bulk(8, Flush)}},
		"bulk, 1 s":         {volume: Budget{IOPS: 3000, BytesPerSec: 130e6}, window: 1000 * ms, load: []clients{bulk(8, Flush)}},
		"deep bulk":         {volume: Budget{IOPS: 3000, BytesPerSec: 130e6}, window: 100 * ms, load: []clients{bulk(150, Flush)}},
		"mixed, by bytes":   {volume: Budget{IOPS: 4000, BytesPerSec: 45e6}, window: 100 * ms, load: []clients{mixed}},
		"mixed, by ops":     {volume: Budget{IOPS: 600, BytesPerSec: 300e6}, window: 500 * ms, load: []clients{mixed}},
		"reads and merges":  {volume: Budget{IOPS: 900, BytesPerSec: 40e6}, window: 200 * ms, load: []clients{readers(8), bulk(4, Compaction)}},
		"bandwidth unknown": {volume: Budget{IOPS: 4000, BytesPerSec: 100e6}, window: 200 * ms, stated: Budget{IOPS: 4000}, load: []clients{bulk(4, Flush)}},
	} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(t *testing.T) {
				l, p := New(c.stated, Config{}), newProvider(c.volume, c.window)
				for _, group := range c.load {
					defer group.start(l, p)()
				}
				time.Sleep(12 * time.Second)
				wantSettled(t, "at first", l, p, probeInterval)
				p.scale(0.5)
				time.Sleep(12 * time.Second)
				wantSettled(t, "halved", l, p, probeInterval)
				p.scale(2)
				time.Sleep(28 * time.Second)
				wantSettled(t, "doubled", l, p, probeInterval)
			})
		})
	}
}

func TestStallsAreShortWhileEvidenceGathers(t *testing.T) {
	for name, load := range map[string]clients{"bulk": bulk(16, Flush), "reads": readers(20)} {
		for _, window := range []time.Duration{100 * time.Millisecond, time.Second} {
			t.Run(name+"/"+window.String(), func(t *testing.T) {
				virtual(t, func(t *testing.T) {
					l, p := New(Budget{}, Config{}), newProvider(Budget{IOPS: 2000, BytesPerSec: 180e6}, window)
					defer load.start(l, p)()
					time.Sleep((guessWindows + 1) * window)
					stop := readers(1).start(l, p)
					time.Sleep(3*time.Second + minWindows*window)
					if slowest := quantile(stop(), 1); slowest > window/2 {
						t.Errorf("a read took %v", slowest)
					}
					if _, throttled := p.measure(3 * time.Second); throttled > 0 {
						t.Errorf("afterwards %.1f%% was throttled, with %v learned", 100*throttled, l.Learned())
					}
				})
			})
		}
	}
}

func TestWrongResourceIsUndone(t *testing.T) {
	virtual(t, func(t *testing.T) {
		l, p := New(Budget{}, Config{}), newProvider(Budget{IOPS: 1000, BytesPerSec: 8e6}, 100*time.Millisecond)
		stop := clients{8, Foreground, []int{16 << 10}}.start(l, p)
		time.Sleep(3 * time.Second)
		wantSettled(t, "bound by bytes", l, p, 3*time.Second)
		stop()
		defer readers(8).start(l, p)()
		time.Sleep(15 * time.Second)
		wantSettled(t, "bound by operations", l, p, probeInterval)
	})
}

func TestStatedBudgetIsACeiling(t *testing.T) {
	virtual(t, func(t *testing.T) {
		l := New(Budget{IOPS: 1000, BytesPerSec: 100e6}, Config{})
		p := newProvider(Budget{IOPS: 500}, 100*time.Millisecond)
		defer readers(8).start(l, p)()
		time.Sleep(3 * time.Second)
		wantSettled(t, "on a smaller volume", l, p, probeInterval)
		p.scale(4)
		time.Sleep(20 * time.Second)
		if used, _ := p.measure(5 * time.Second); !near(used, 0.49, 0.01) || l.Learned() != (Budget{}) {
			t.Errorf("on a larger volume: used %.3f of it, learned %v; want the stated half, and nothing", used, l.Learned())
		}
	})
}

func TestFixedLimitersNeverLearn(t *testing.T) {
	virtual(t, func(t *testing.T) {
		for _, l := range []*Limiter{New(Unlimited, Config{}), New(Budget{}, Config{Mode: Dual20ms})} {
			l.Remember(Budget{IOPS: 100})
			stop := readers(8).start(l, newProvider(Budget{IOPS: 500}, 100*time.Millisecond))
			time.Sleep(3 * time.Second)
			stop()
			if s := l.Stats(); l.Learned() != (Budget{}) || s.Effective != Unlimited {
				t.Errorf("%v, %v: learned %v and enforces %v", s.Mode, s.Budget, l.Learned(), s.Effective)
			}
		}
	})
}

func TestRemember(t *testing.T) {
	virtual(t, func(t *testing.T) {
		volume := Budget{IOPS: 600}
		l, p := New(Budget{BytesPerSec: 50e6}, Config{}), newProvider(volume, time.Second)
		l.Remember(Budget{IOPS: 600, BytesPerSec: 1e6})
		if l.Learned() != volume {
			t.Errorf("Learned() = %v, want only the figure that is not stated", l.Learned())
		}
		defer readers(8).start(l, p)()
		wantSettled(t, "from the start", l, p, 20*time.Second)
		p.scale(2)
		time.Sleep(25 * time.Second)
		wantSettled(t, "doubled", l, p, 5*time.Second)
	})
}

func TestHangDoesNotCripple(t *testing.T) {
	virtual(t, func(t *testing.T) {
		l, p := New(Budget{}, Config{}), newProvider(Budget{IOPS: 600}, 100*time.Millisecond)
		defer readers(8).start(l, p)()
		time.Sleep(3 * time.Second)
		for _, d := range []time.Duration{300 * time.Millisecond, 2 * time.Second, time.Minute} {
			p.hang(d)
			time.Sleep(d)
			wantSettled(t, "after a hang of "+d.String(), l, p, 10*time.Second)
		}
	})
}

// limitedShare runs four readers on a device with no limit, which hangs as told,
// and returns the part of the time for which a limit was imposed.
func limitedShare(latency, d time.Duration, next func() (after, hang time.Duration)) float64 {
	l, p := New(Budget{}, Config{}), newProvider(Budget{}, time.Second)
	p.latency = latency
	defer readers(4).start(l, p)()
	var limited time.Duration
	for start := time.Now(); time.Since(start) < d; {
		after, hang := next()
		time.Sleep(after)
		p.hang(hang)
		if l.Learned() != (Budget{}) {
			limited += after
		}
	}
	return limited.Seconds() / d.Seconds()
}

func TestNoLimitIsInvented(t *testing.T) {
	for name, c := range map[string]struct{ latency, between, hang time.Duration }{
		"frequent noise": {3 * time.Millisecond, 60 * time.Millisecond, 15 * time.Millisecond},
		"rare noise":     {3 * time.Millisecond, 500 * time.Millisecond, 100 * time.Millisecond},
		"slow device":    {30 * time.Millisecond, 100 * time.Millisecond, 0},
	} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(t *testing.T) {
				random := rand.New(rand.NewPCG(3, 4))
				draw := func(mean time.Duration) time.Duration { return time.Duration(random.ExpFloat64() * float64(mean)) }
				share := limitedShare(c.latency, time.Minute, func() (after, hang time.Duration) { return draw(c.between), draw(c.hang) })
				if share > 0 {
					t.Errorf("limited for %.1f%% of the time", 100*share)
				}
			})
		})
	}
}

func TestLimitThatCuresNothingIsWithdrawn(t *testing.T) {
	virtual(t, func(t *testing.T) {
		share := limitedShare(3*time.Millisecond, time.Minute, func() (after, hang time.Duration) {
			return 100 * time.Millisecond, 30 * time.Millisecond
		})
		if share == 0 || share > 0.06 {
			t.Errorf("limited for %.1f%% of the time, want a few short trials", 100*share)
		}
	})
}

// A container's processor quota stops the whole process at regular times, which
// differs from throttling only in that the heartbeat stops too.
func TestPausedProcessIsNotThrottling(t *testing.T) {
	for _, paused := range []bool{false, true} {
		var l learner
		cost := amounts{1, 4096}
		for now := time.Duration(0); now < 1500*time.Millisecond; {
			start := now
			l.watch.begin(start, cost)
			now += time.Millisecond
			if now%(100*time.Millisecond) == 60*time.Millisecond {
				now += 40 * time.Millisecond
			}
			for l.watch.beatDue <= now {
				if paused {
					l.watch.beat(now)
				} else {
					l.watch.beat(l.watch.beatDue)
				}
			}
			l.finish(now, start, cost)
		}
		if learned := l.limits != (amounts{}); learned == paused {
			t.Errorf("paused %v: learned %v", paused, l.limits)
		}
	}
}

// Every timer brings the gate's time up to the present, so one that fired would show.
func TestIdleLimiterSetsNoTimer(t *testing.T) {
	virtual(t, func(t *testing.T) {
		l := New(Budget{}, Config{})
		stop := readers(8).start(l, newProvider(Budget{IOPS: 500}, 100*time.Millisecond))
		time.Sleep(2 * time.Second)
		stop()
		time.Sleep(7 * 24 * time.Hour)
		l.gate.mu.Lock()
		defer l.gate.mu.Unlock()
		if l.gate.now > 3*time.Second {
			t.Errorf("a timer fired after %v", l.gate.now)
		}
	})
}
