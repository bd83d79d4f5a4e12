package ratelimit

import (
	"cmp"
	"context"
	"math"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/alarm"
)

const (
	// burstShare is the part of the margin that a paced bucket may spend as a burst.
	// The rest absorbs uneven delays between a grant and the device.
	burstShare = 0.6

	// minSleep makes very high rates grant several requests for each wake-up.
	minSleep = 50 * time.Microsecond

	// maxSleep keeps the wait for an absurd debt from overflowing a Duration.
	maxSleep = time.Hour
)

// minBurst lets a full-sized request go and leave tokens for the reads behind it.
var minBurst = amounts{operations: 2, bandwidth: DefaultOpBytes + 64<<10}

// waits splits time in the queue by the resource that was scarce.
type waits [resources]time.Duration

// gate is what the shares of a Limiter have in common: the buckets and the queue
// before them. It has no goroutine: whoever holds mu serves the queue, and a
// timer does so when nobody else comes by. Times count from epoch.
type gate struct {
	config    Config
	epoch     time.Time
	timer     *alarm.Timer
	heartbeat *alarm.Timer

	mu      sync.Mutex
	budget  Budget
	buckets [resources]bucket
	queue   *queue
	flights []time.Duration // when each request now at the device began, oldest first
	now     time.Duration
	wakeAt  time.Duration // when timer fires; in the past if it is not set
	scarce  resource      // what the queue is waiting for
	waited  waits         // for how long the queue has held anything
	learner learner
	spacing spacing
	paces   amounts // what the buckets were sized for
}

func newGate(b Budget, c Config) *gate {
	c.Margin = cmp.Or(c.Margin, modeTraits[c.Mode].margin)
	g := &gate{config: c, epoch: time.Now(), queue: newQueue()}
	g.timer = alarm.NewTimer(func() {
		g.lock()
		defer g.mu.Unlock()
		g.serve()
	})
	g.heartbeat = alarm.NewTimer(g.beat)
	g.setBudget(b)
	return g
}

// lock takes mu, which every other method needs, and brings the gate up to the present.
func (g *gate) lock() {
	g.mu.Lock()
	before := g.now
	g.now = time.Since(g.epoch)
	if g.now < before { // a new synctest bubble, in which earlier timers never fire
		before, g.wakeAt, g.learner.watch.beatDue = g.now, g.now, 0
		g.spacing = spacing{}
	}
	elapsed := g.now - before
	if !g.queue.empty() {
		g.waited[g.scarce] += elapsed
	}
	if step := modeTraits[g.config.Mode].refill; step != 0 {
		elapsed = g.now.Truncate(step) - before.Truncate(step)
	}
	for r := range resources {
		g.buckets[r].refill(elapsed, !g.queue.empty() && r == g.scarce)
	}
}

func (g *gate) setBudget(b Budget) {
	g.budget = b
	g.learner.state(ratesOf(b))
	g.resize()
}

// resize fits the buckets to what is stated and learned.
func (g *gate) resize() {
	paces := g.learner.paces()
	if paces == g.paces {
		return
	}
	g.paces = paces
	traits := modeTraits[g.config.Mode]
	for r, limit := range paces {
		rate := limit * (1 - g.config.Margin)
		switch {
		case limit <= 0 || !traits.limits[r]:
			g.buckets[r] = bucket{}
		case traits.refill == 0:
			g.buckets[r].pace(rate, max(minBurst[r], (limit-rate)*shortestWindow.Seconds()*burstShare))
		default:
			g.buckets[r].step(rate, traits.refill)
		}
	}
}

// admit takes cost from the buckets, and releases mu while it waits for them.
func (g *gate) admit(ctx context.Context, flow *node, cost amounts, write bool) (waits, error) {
	if g.queue.empty() && g.shortfall(cost) <= 0 {
		g.pay(flow, cost)
		return waits{}, nil
	}
	w, before := newWaiter(cost), g.waited
	defer w.release()
	w.write = write
	flow.push(w)
	g.serve()
	if w.queued() {
		g.mu.Unlock()
		select {
		case <-w.granted:
		case <-ctx.Done():
		}
		g.lock()
	}
	var err error
	if w.queued() {
		err = ctx.Err()
		g.dequeue(w)
		g.serve()
	}
	return waits{w.waited[0] - before[0], w.waited[1] - before[1]}, err
}

func (g *gate) shortfall(cost amounts) float64 {
	return max(g.buckets[operations].shortfall(cost[operations]), g.buckets[bandwidth].shortfall(cost[bandwidth]))
}

func (g *gate) pay(flow *node, cost amounts) {
	flow.charge(cost)
	for r := range resources {
		g.buckets[r].take(cost[r])
	}
}

func (g *gate) dequeue(w *waiter) {
	w.flow.remove(w)
	w.waited = g.waited
}

// serve grants every request that can go now, and sets the timer for the next.
func (g *gate) serve() {
	for !g.queue.empty() {
		w, shortfall := g.choose()
		if shortfall > 0 {
			g.wakeIn(shortfall)
			return
		}
		g.pay(w.flow, w.cost)
		g.dequeue(w)
		w.granted <- struct{}{}
	}
}

// choose returns the request to grant next, and the seconds of refill it lacks.
//
// Each resource has a claimant: the request whose turn it is by that measure.
// Neither may go while the other is short of what it has the claim to, so nothing
// starves. But a claimant that is short of the other resource holds nobody up: a
// merge that has the next operation and waits for bytes lets reads pass. If both
// can go at the same moment, the claim to the scarcer resource wins.
func (g *gate) choose() (*waiter, float64) {
	byOps, byBytes := g.queue.next(operations), g.queue.next(bandwidth)
	ops, bytes := &g.buckets[operations], &g.buckets[bandwidth]
	opsClaim, bytesClaim := ops.shortfall(byOps.cost[operations]), bytes.shortfall(byBytes.cost[bandwidth])
	claims := max(opsClaim, bytesClaim)
	opsTurn := max(claims, bytes.shortfall(byOps.cost[bandwidth]))
	bytesTurn := max(claims, ops.shortfall(byBytes.cost[operations]))

	w, shortfall := byBytes, bytesTurn
	opsWinTie := opsTurn == bytesTurn && opsClaim > bytesClaim
	if opsTurn < bytesTurn || opsWinTie {
		w, shortfall = byOps, opsTurn
	}
	g.scarce = bandwidth
	if shortfall == opsClaim || shortfall == ops.shortfall(w.cost[operations]) {
		g.scarce = operations
	}
	return w, shortfall
}

func (g *gate) wakeIn(seconds float64) {
	nanoseconds := math.Ceil(min(seconds, maxSleep.Seconds()) * float64(time.Second))
	at := g.now + max(minSleep, time.Duration(nanoseconds))
	if step := modeTraits[g.config.Mode].refill; step != 0 {
		at = g.now.Truncate(step) + step
	}
	timerSet := g.wakeAt > g.now
	if !timerSet || at < g.wakeAt {
		g.wakeAt = at
		g.timer.Reset(at - g.now)
	}
}

// close releases the timers, unless requests still wait for one.
func (g *gate) close() {
	g.heartbeat.Stop()
	g.learner.watch.beatDue = 0
	g.timer.Stop()
	g.wakeAt = g.now
	g.serve()
}
