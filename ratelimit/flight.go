package ratelimit

import (
	"runtime"
	"slices"
	"time"
)

// flight is a request at the device.
type flight struct {
	start   time.Duration
	cost    amounts
	watched bool // the learner sees its timing
}

func (g *gate) learns() bool {
	return g.config.Mode == Paced && (g.budget.IOPS != NoLimit || g.budget.BytesPerSec != NoLimit)
}

// takeOff notes that a request goes to the device. The time of a transfer shows
// throttling; that of a sync or a rename has too many other causes.
func (g *gate) takeOff(cost amounts, transfer bool) flight {
	f := flight{g.now, cost, transfer && g.learns()}
	g.flights = append(g.flights, f.start)
	if !f.watched {
		g.learner.watch.count(cost)
	} else if g.learner.watch.begin(g.now, cost) {
		g.heartbeat.Reset(beatInterval)
	}
	return f
}

// land notes that a request is back, and applies what it taught.
func (g *gate) land(f flight, succeeded bool) {
	i := slices.Index(g.flights, f.start)
	g.flights = slices.Delete(g.flights, i, i+1)
	switch {
	case f.watched && succeeded:
		held := g.learner.watch.held
		lowered := g.learner.finish(g.now, f.start, f.cost)
		g.resize()
		if lowered {
			for r := range resources {
				g.buckets[r].take(held[r])
			}
		}
	case f.watched:
		g.learner.watch.abandon(f.cost)
	}
	g.serve()
}

// beat runs on the heartbeat timer, without mu.
func (g *gate) beat() {
	runtime.Gosched() // queue for a processor, as a finished request must
	g.lock()
	defer g.mu.Unlock()
	if g.learner.watch.beat(g.now) {
		g.heartbeat.Reset(beatInterval)
	}
}

func (g *gate) oldestFlight() time.Duration {
	if len(g.flights) == 0 {
		return 0
	}
	return g.now - g.flights[0]
}
