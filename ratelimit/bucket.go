package ratelimit

import (
	"math"
	"time"
)

const (
	// shortestWindow is the shortest period over which a known provider counts.
	// A paced bucket never spends more than rate × shortestWindow + burst in one.
	shortestWindow = 100 * time.Millisecond

	// maxLateness is how much lost time a paced bucket makes up for. It covers a
	// time slice of the kernel's scheduler or of Go's.
	maxLateness = 10 * time.Millisecond
)

// bucket is a token bucket. The zero bucket has no limit.
type bucket struct {
	rate     float64 // tokens a second
	capacity float64
	upFront  float64 // the most that a request must find in the bucket; it may owe the rest
	tokens   float64
	ledger   *ledger // nil unless paced
}

// pace sets up a bucket that is refilled continuously.
func (b *bucket) pace(rate, burst float64) {
	b.resize(rate, burst)
	b.upFront, b.ledger = burst, new(ledger)
}

// step sets up a bucket that is refilled once an interval. A request needs only one token
// up front, or each refill would waste what was too little for the next request.
func (b *bucket) step(rate float64, interval time.Duration) {
	b.resize(rate, rate*interval.Seconds())
	b.upFront = min(1, b.capacity)
}

// resize keeps the tokens and debts already there, so that it grants no burst.
func (b *bucket) resize(rate, capacity float64) {
	if b.rate == 0 {
		b.tokens = capacity
	}
	b.rate, b.capacity, b.tokens = rate, capacity, min(b.tokens, capacity)
}

// refill adds the tokens for d. If requests were owed them, and only the timer
// was late, a paced bucket keeps more than its capacity. The ledger then holds
// back whatever of that would overfill a window.
func (b *bucket) refill(d time.Duration, owed bool) {
	most := b.capacity
	if b.ledger != nil {
		b.ledger.advance(d)
		if owed {
			most += b.rate * maxLateness.Seconds()
		}
	}
	b.tokens = max(b.tokens, min(b.tokens+b.rate*d.Seconds(), most))
}

// shortfall returns the seconds of refill until the bucket can pay cost, which
// are negative if it has tokens to spare.
func (b *bucket) shortfall(cost float64) float64 {
	if b.rate == 0 {
		return math.Inf(-1)
	}
	need := min(cost, b.upFront)
	seconds := (need - b.tokens) / b.rate
	if b.ledger == nil {
		return seconds
	}
	return max(seconds, b.ledger.untilAtMost(b.rate*shortestWindow.Seconds()+b.capacity-need))
}

func (b *bucket) take(cost float64) {
	if b.rate != 0 {
		b.tokens -= cost
	}
	if b.ledger != nil {
		b.ledger.add(cost)
	}
}
