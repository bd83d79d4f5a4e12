package ratelimit

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

// provider models a cloud volume: once a window's budget is spent, requests wait
// in order for a later window. A zero rate is no limit.
type provider struct {
	mu        sync.Mutex
	rates     amounts
	window    time.Duration
	latency   time.Duration
	random    *rand.Rand
	epoch     time.Time
	index     int64 // the window being filled
	spent     amounts
	linkFree  time.Duration
	hungUntil time.Duration
	tally     tally
}

type tally struct {
	requests, throttled float64
	work                amounts
}

const linkBytesPerSec = 1.25e9

func newProvider(b Budget, window time.Duration) *provider {
	return &provider{
		rates: ratesOf(b), window: window, latency: 500 * time.Microsecond,
		random: rand.New(rand.NewPCG(1, 2)),
		epoch:  time.Now().Add(-window * 37 / 100), // the two clocks are not aligned
	}
}

func (p *provider) serve(bytes int) {
	p.mu.Lock()
	now := time.Since(p.epoch)
	at := max(now, p.hungUntil)
	current := int64(at / p.window)
	for p.index < current || p.exhausted() {
		p.index++
		for r, rate := range p.rates {
			p.spent[r] = max(0, p.spent[r]-rate*p.window.Seconds())
		}
	}
	cost := amounts{math.Ceil(float64(bytes) / DefaultOpBytes), float64(bytes)}
	p.spent, p.tally.work = p.spent.plus(cost), p.tally.work.plus(cost)
	p.tally.requests++
	if p.index > current {
		at = time.Duration(p.index) * p.window
		p.tally.throttled++
	}
	p.linkFree = max(p.linkFree, at) + time.Duration(float64(bytes)/linkBytesPerSec*1e9)
	done := p.linkFree + time.Duration(float64(p.latency)*(0.85+0.15*p.random.ExpFloat64()))
	p.mu.Unlock()
	time.Sleep(done - now)
}

func (p *provider) exhausted() bool {
	for r, rate := range p.rates {
		if rate > 0 && p.spent[r] >= rate*p.window.Seconds() {
			return true
		}
	}
	return false
}

func (p *provider) scale(factor float64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rates = amounts{p.rates[0] * factor, p.rates[1] * factor}
}

func (p *provider) hang(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hungUntil = time.Since(p.epoch) + d
}

// measure lets d pass, and returns the part of the tighter budget that was used
// and the part of the requests that was throttled.
func (p *provider) measure(d time.Duration) (used, throttled float64) {
	p.mu.Lock()
	p.tally = tally{}
	p.mu.Unlock()
	time.Sleep(d)
	p.mu.Lock()
	defer p.mu.Unlock()
	for r, rate := range p.rates {
		if rate > 0 {
			used = max(used, p.tally.work[r]/d.Seconds()/rate)
		}
	}
	return used, p.tally.throttled / p.tally.requests
}

// clients is a group of closed-loop clients, each of which picks its sizes at random.
type clients struct {
	count int
	class Class
	sizes []int
}

func readers(n int) clients { return clients{n, Foreground, []int{4 << 10}} }

func bulk(n int, class Class) clients { return clients{n, class, []int{256 << 10}} }

// start runs the clients against p. Its result stops them, and returns the
// latencies of their requests, sorted.
func (c clients) start(l *Limiter, p *provider) (stop func() []time.Duration) {
	ctx, cancel := context.WithCancel(WithClass(context.Background(), c.class))
	var wg sync.WaitGroup
	latencies := make([][]time.Duration, c.count)
	for i := range c.count {
		random := rand.New(rand.NewPCG(uint64(i), 7))
		wg.Go(func() {
			for {
				bytes, start := c.sizes[random.IntN(len(c.sizes))], time.Now()
				if l.Do(ctx, Request{Bytes: bytes}, func() error { p.serve(bytes); return nil }) != nil {
					return
				}
				latencies[i] = append(latencies[i], time.Since(start))
			}
		})
	}
	return func() []time.Duration {
		cancel()
		wg.Wait()
		return slices.Sorted(slices.Values(slices.Concat(latencies...)))
	}
}

func quantile(sorted []time.Duration, q float64) time.Duration {
	return sorted[int(q*float64(len(sorted)-1))]
}
