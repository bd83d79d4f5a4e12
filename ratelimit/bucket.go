package ratelimit

import (
	"math"
	"time"
)

// resource is one of the two things that a volume meters.
type resource int

const (
	operations resource = iota
	bandwidth

	resources
)

// amounts holds a quantity of each resource: a cost, or a rate per second.
type amounts [resources]float64

func (a amounts) plus(b amounts) amounts  { return amounts{a[0] + b[0], a[1] + b[1]} }
func (a amounts) minus(b amounts) amounts { return amounts{a[0] - b[0], a[1] - b[1]} }

func ratesOf(b Budget) amounts {
	return amounts{operations: float64(b.IOPS), bandwidth: float64(b.BytesPerSec)}
}

func budgetOf(rates amounts) Budget {
	return Budget{IOPS: int64(math.Round(rates[operations])), BytesPerSec: int64(math.Round(rates[bandwidth]))}
}

// bucket is a token bucket. The zero bucket has no limit.
type bucket struct {
	rate     float64 // tokens a second
	capacity float64
	tokens   float64 // negative after a request larger than capacity
}

// resize keeps the tokens and debts already there, so that it grants no burst.
func (b *bucket) resize(rate, capacity float64) {
	if b.rate == 0 || rate == 0 {
		b.tokens = capacity
	}
	b.rate, b.capacity, b.tokens = rate, capacity, min(b.tokens, capacity)
}

func (b *bucket) refill(d time.Duration) {
	b.tokens = min(b.tokens+b.rate*d.Seconds(), b.capacity)
}

// shortfall returns the seconds of refill until the bucket can pay cost, which
// are negative if it has tokens to spare. A full bucket can pay for anything.
func (b *bucket) shortfall(cost float64) float64 {
	if b.rate == 0 {
		return math.Inf(-1)
	}
	return (min(cost, b.capacity) - b.tokens) / b.rate
}

func (b *bucket) take(cost float64) {
	if b.rate != 0 {
		b.tokens -= cost
	}
}
