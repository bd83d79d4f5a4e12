package ratelimit

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

var pl0 = Budget{BytesPerSec: 180e6, IOPS: 5000}

func near(got, want, tolerance float64) bool {
	return math.Abs(got-want) <= tolerance*want
}

func wantNear(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !near(got, want, tolerance) {
		t.Errorf("%s = %.4g, want %.4g within %v%%", what, got, want, 100*tolerance)
	}
}

func noIO() error { return nil }

func mustWait(ctx context.Context, t *testing.T, l *Limiter, r Request) time.Duration {
	t.Helper()
	start := time.Now()
	if err := l.Do(ctx, r, noIO); err != nil {
		t.Error(err)
	}
	return time.Since(start)
}

// run loads l for d, on a device with no limit of its own.
func run(l *Limiter, d time.Duration, load ...clients) Stats {
	p := newProvider(Budget{}, time.Second)
	for _, group := range load {
		defer group.start(l, p)()
	}
	time.Sleep(d)
	return l.Stats()
}

func TestRates(t *testing.T) {
	budget := Budget{BytesPerSec: 50e6, IOPS: 1000}
	for _, c := range []struct {
		config     Config
		iops, rate float64 // 0 is far over the budget
	}{
		{Config{}, 980, 49e6},
		{Config{Margin: 0.25}, 750, 37.5e6},
		{Config{Mode: None}, 0, 0},
		{Config{Mode: IOPS1s}, 900, 0},
		{Config{Mode: Dual1s}, 900, 45e6},
		{Config{Mode: Dual20ms}, 900, 45e6},
	} {
		t.Run(fmt.Sprint(c.config), func(t *testing.T) {
			virtual(t, func(t *testing.T) {
				check := func(what string, got, want, stated int64) {
					if want != 0 {
						wantNear(t, what, float64(got)/2, float64(want), 0.015)
					} else if got/2 < 2*stated {
						t.Errorf("%s = %d, want no limit", what, got/2)
					}
				}
				const d = 2*time.Second - time.Microsecond
				check("IOPS", run(New(budget, c.config), d, readers(4)).Total().Ops, int64(c.iops), budget.IOPS)
				check("bandwidth", run(New(budget, c.config), d, bulk(4, Flush)).Total().ReadBytes, int64(c.rate), budget.BytesPerSec)
			})
		})
	}
}

func TestRefillIntervalBoundsTheWait(t *testing.T) {
	virtual(t, func(t *testing.T) {
		for mode, want := range map[Mode]time.Duration{Dual1s: time.Second, Dual20ms: 20 * time.Millisecond, Paced: time.Second / 980} {
			l := New(Budget{IOPS: 1000}, Config{Mode: mode})
			var worst time.Duration
			for range 2000 {
				worst = max(worst, mustWait(t.Context(), t, l, Request{}))
			}
			wantNear(t, mode.String()+" worst wait", worst.Seconds(), want.Seconds(), 0.01)
		}
	})
}

func TestPacedFitsTheWindow(t *testing.T) {
	for name, load := range map[string][]clients{
		"reads": {readers(20)},
		"bulk":  {bulk(8, Flush)},
		"both":  {readers(20), bulk(8, Flush), {4, Foreground, []int{64 << 10}}},
	} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(t *testing.T) {
				l, p := New(pl0, Config{}), newProvider(pl0, 100*time.Millisecond)
				for _, group := range load {
					defer group.start(l, p)()
				}
				if used, throttled := p.measure(2 * time.Second); used < 0.975 || throttled > 0 {
					t.Errorf("used %.3f of the budget, with %.4f of requests throttled", used, throttled)
				}
			})
		})
	}
}

func TestSaturatedReadersAreServedEvenly(t *testing.T) {
	virtual(t, func(t *testing.T) {
		l, p := New(pl0, Config{}), newProvider(pl0, 100*time.Millisecond)
		stopReads, stopMerge := readers(20).start(l, p), bulk(4, Compaction).start(l, p)
		time.Sleep(2 * time.Second)
		s := l.Stats()
		if worst := quantile(stopReads(), 0.999); worst > 5500*time.Microsecond {
			t.Errorf("P99.9 of reads = %v", worst)
		}
		stopMerge()
		wantNear(t, "operations of reads to merges", float64(s.Foreground.Ops)/float64(s.Compaction.Ops), 10, 0.02)
		if s.Foreground.BandwidthWait > s.Foreground.IOPSWait/20 {
			t.Errorf("reads waited %v for bytes and %v for operations", s.Foreground.BandwidthWait, s.Foreground.IOPSWait)
		}
	})
}

func TestWeightsFollowTheScarceResource(t *testing.T) {
	sized := func(class Class, kib int) clients { return clients{64, class, []int{kib << 10}} }
	ops := func(c ClassStats) float64 { return float64(c.Ops) }
	bytes := func(c ClassStats) float64 { return float64(c.ReadBytes) }
	for _, mode := range []Mode{Paced, Dual20ms} {
		for name, c := range map[string]struct {
			budget  Budget
			measure func(ClassStats) float64
			load    []clients
		}{
			"operations": {Budget{IOPS: 1000, BytesPerSec: 100e6}, ops, []clients{sized(Foreground, 4), sized(Flush, 256), sized(Compaction, 64)}},
			"bytes":      {Budget{IOPS: 5000, BytesPerSec: 100e6}, bytes, []clients{sized(Foreground, 128), sized(Flush, 256), sized(Compaction, 16)}},
		} {
			t.Run(mode.String()+" "+name, func(t *testing.T) {
				virtual(t, func(t *testing.T) {
					s := run(New(c.budget, Config{Mode: mode}), 10*time.Second, c.load...)
					flush, compaction := c.measure(s.Flush), c.measure(s.Compaction)
					// A refill wakes many at once, and the scheduler's order then moves the shares a little.
					wantNear(t, "foreground to background", c.measure(s.Foreground)/(flush+compaction), 10, 0.1)
					wantNear(t, "flush to compaction", flush/compaction, 10, 0.25)
				})
			})
		}
	}
}

func TestReadsPassWorkThatWaitsForBytes(t *testing.T) {
	virtual(t, func(t *testing.T) {
		l, p := New(pl0, Config{}), newProvider(Budget{}, time.Second)
		defer bulk(8, Flush).start(l, p)()
		for range 2000 {
			time.Sleep(430 * time.Microsecond)
			if d := mustWait(t.Context(), t, l, Request{Bytes: 4096}); d > 100*time.Microsecond {
				t.Fatalf("a read waited %v", d)
			}
		}
		if s := l.Stats().Flush; s.IOPSWait > s.BandwidthWait/20 {
			t.Errorf("flushes waited %v for operations and %v for bytes", s.IOPSWait, s.BandwidthWait)
		}
	})
}

func TestNothingStarves(t *testing.T) {
	virtual(t, func(t *testing.T) {
		l, p := New(Budget{IOPS: 1000, BytesPerSec: 20e6}, Config{}), newProvider(Budget{}, time.Second)
		for _, group := range []clients{readers(20), bulk(8, Foreground), bulk(8, Flush)} {
			defer group.start(l.Share(), p)()
		}
		ctx, cancel := context.WithTimeout(WithClass(t.Context(), Compaction), 15*time.Second)
		defer cancel()
		for _, r := range []Request{{Bytes: 1 << 20}, {Ops: 10}, {Bytes: 256 << 10}, {}} {
			mustWait(ctx, t, l, r)
		}
	})
}

func TestIdleClassBanksNoCredit(t *testing.T) {
	virtual(t, func(t *testing.T) {
		l := New(Budget{IOPS: 1000}, Config{})
		before := run(l, 3*time.Second, readers(20)).Total().Ops
		s := run(l, time.Second, readers(20), bulk(20, Flush))
		wantNear(t, "share of the newcomer", float64(s.Flush.Ops)/float64(s.Total().Ops-before), 1.0/11, 0.05)
	})
}

func TestOversizedRequestPassesAndIsPaidFor(t *testing.T) {
	virtual(t, func(t *testing.T) {
		for _, mode := range []Mode{Paced, Dual20ms} {
			l := New(Budget{BytesPerSec: 100e6}, Config{Mode: mode, Margin: 0.01})
			if d := mustWait(t.Context(), t, l, Request{Bytes: 990e6, Write: true}); d != 0 {
				t.Errorf("%v: waited %v with a full bucket", mode, d)
			}
			wantNear(t, "the next wait", mustWait(t.Context(), t, l, Request{Bytes: 1}).Seconds(), 10, 0.01)
			if s := l.Stats().Foreground; s.Ops != 3778 || s.WriteBytes != 990e6 || s.ReadBytes != 1 || s.Requests != 2 {
				t.Errorf("%v: counted %+v", mode, s)
			}
		}
	})
}

func TestShares(t *testing.T) {
	virtual(t, func(t *testing.T) {
		root, p := New(pl0, Config{}), newProvider(Budget{}, time.Second)
		deep, shallow, small := root.Share(), root.Share(), root.Share()
		defer bulk(64, Foreground).start(deep, p)()
		defer clients{8, Foreground, []int{64 << 10}}.start(shallow, p)()
		for range 200 {
			time.Sleep(10 * time.Millisecond)
			if d := mustWait(t.Context(), t, small, Request{Bytes: 4096, Write: true}); d > 100*time.Microsecond {
				t.Fatalf("a small write waited %v behind other shares", d)
			}
		}
		synctest.Wait()
		a, b, c := deep.Stats().Total(), shallow.Stats().Total(), small.Stats().Total()
		wantNear(t, "bytes of one share to another", float64(a.ReadBytes)/float64(b.ReadBytes), 1, 0.01)
		a.add(b)
		a.add(c)
		if total := root.Stats().Total(); total != a {
			t.Errorf("the root counted %+v, its shares %+v", total, a)
		}
	})
}

func TestNewcomerGoesNextAmongManyShares(t *testing.T) {
	virtual(t, func(t *testing.T) {
		root, p := New(pl0, Config{}), newProvider(Budget{}, time.Second)
		for range 63 {
			defer readers(2).start(root.Share(), p)()
		}
		quiet := root.Share()
		for range 20 {
			time.Sleep(31 * time.Millisecond)
			if d := mustWait(t.Context(), t, quiet, Request{Bytes: 4096}); d > time.Second/4800 {
				t.Fatalf("waited %v, more than one turn", d)
			}
		}
	})
}

func TestUrgent(t *testing.T) {
	virtual(t, func(t *testing.T) {
		l, p := New(Budget{IOPS: 1000}, Config{}), newProvider(Budget{}, time.Second)
		for _, class := range Classes {
			defer clients{8, class, []int{4096}}.start(l, p)()
		}
		for _, c := range []struct {
			urgent bool
			share  float64
		}{{true, 0.5}, {false, 10.0 / 11}} {
			l.SetUrgent(c.urgent)
			before := l.Stats()
			time.Sleep(time.Second)
			wantNear(t, "foreground share", float64(l.Stats().Foreground.Ops-before.Foreground.Ops)/980, c.share, 0.02)
		}
	})
}

func TestCancellation(t *testing.T) {
	virtual(t, func(t *testing.T) {
		l := New(Budget{BytesPerSec: 100 << 10}, Config{})
		mustWait(t.Context(), t, l, Request{Bytes: 300 << 10})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		var wg sync.WaitGroup
		wg.Go(func() {
			err := l.Do(ctx, Request{Bytes: 300 << 10}, func() error { return errors.New("ran") })
			if err != context.DeadlineExceeded {
				t.Errorf("Do = %v", err)
			}
		})
		synctest.Wait()
		if d := mustWait(t.Context(), t, l, Request{Bytes: 1024}); d != time.Second {
			t.Errorf("the request behind a cancelled one waited %v", d)
		}
		wg.Wait()
		if err := l.Do(ctx, Request{}, noIO); err != context.DeadlineExceeded {
			t.Errorf("Do with an ended context = %v", err)
		}
		if s := l.Stats().Foreground; s.Requests != 2 || s.BandwidthWait != 2*time.Second {
			t.Errorf("counted %+v", s)
		}
	})
}

func TestWaitersSurviveCloseAndFollowSetBudget(t *testing.T) {
	virtual(t, func(t *testing.T) {
		l := New(Budget{IOPS: 100}, Config{})
		mustWait(t.Context(), t, l, Request{Ops: 99})
		time.AfterFunc(time.Millisecond, l.Close)
		wantNear(t, "wait across Close", mustWait(t.Context(), t, l, Request{}).Seconds(), 1, 0.001)

		mustWait(t.Context(), t, l, Request{Ops: 1e6})
		time.AfterFunc(time.Second, func() {
			if err := l.SetBudget(Unlimited); err != nil {
				t.Error(err)
			}
		})
		wantNear(t, "wait across SetBudget", mustWait(t.Context(), t, l, Request{}).Seconds(), 1, 0.001)
	})
}

func TestDoTimesTheDevice(t *testing.T) {
	virtual(t, func(t *testing.T) {
		l, broken := New(Budget{OpBytes: 16 << 10}, Config{}), errors.New("broken")
		err := l.Do(WithClass(t.Context(), Flush), Request{Bytes: 33 << 10}, func() error {
			time.Sleep(time.Hour)
			if age := l.Stats().OldestInFlight; age != time.Hour {
				t.Errorf("OldestInFlight = %v", age)
			}
			return broken
		})
		want := ClassStats{Requests: 1, Ops: 3, ReadBytes: 33 << 10, DeviceWait: time.Hour}
		if s := l.Stats(); err != broken || s.Class(Flush) != want || s.OldestInFlight != 0 {
			t.Errorf("Do = %v, with %+v", err, s)
		}
	})
}

func TestBadArguments(t *testing.T) {
	ctx, good := t.Context(), New(pl0, Config{})
	for name, err := range map[string]error{
		"budget":     New(Budget{IOPS: -5}, Config{}).Share().Do(ctx, Request{}, noIO),
		"mode":       New(pl0, Config{Mode: 9}).Do(ctx, Request{}, noIO),
		"margin":     New(pl0, Config{Margin: 10}).Do(ctx, Request{}, noIO),
		"NaN margin": New(pl0, Config{Margin: math.NaN()}).Do(ctx, Request{}, noIO),
		"class":      good.Do(WithClass(ctx, 7), Request{}, noIO),
		"request":    good.Do(ctx, Request{Bytes: -1}, noIO),
		"new budget": good.SetBudget(Budget{OpBytes: 256}),
	} {
		if err == nil {
			t.Errorf("a bad %s was accepted", name)
		}
	}
}

func TestOneLimiterInAndOutOfBubbles(t *testing.T) {
	l := New(Budget{IOPS: 2000}, Config{})
	defer l.Close()
	use := func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		for range 20 {
			mustWait(ctx, t, l, Request{})
		}
	}
	use(t)
	synctest.Test(t, use)
	synctest.Test(t, use)
	use(t)
}

func TestDoDoesNotAllocate(t *testing.T) {
	ctx := WithClass(t.Context(), Flush)
	for _, b := range []Budget{{}, {IOPS: 2000}} { // uncontended, then always waiting
		l := New(b, Config{})
		allocs := testing.AllocsPerRun(100, func() {
			if l.Do(ctx, Request{Bytes: 4096}, noIO) != nil {
				t.Fail()
			}
		})
		l.Close()
		if allocs != 0 {
			t.Errorf("%v: %v allocations a request", b, allocs)
		}
	}
}

func BenchmarkUncontendedDo(b *testing.B) {
	l, ctx := New(Budget{}, Config{}), b.Context()
	defer l.Close()
	for b.Loop() {
		if err := l.Do(ctx, Request{Bytes: 4096}, noIO); err != nil {
			b.Fatal(err)
		}
	}
}
