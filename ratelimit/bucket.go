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
func (a amounts) max(b amounts) amounts   { return amounts{max(a[0], b[0]), max(a[1], b[1])} }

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
	deposit  float64 // the most that a request must find in the bucket; it may owe the rest
	tokens   float64
}

// resize keeps the tokens and debts already there, so that it grants no burst.
func (b *bucket) resize(rate, capacity, deposit float64) {
	if b.rate == 0 {
		b.tokens = capacity
	}
	b.rate, b.capacity, b.deposit, b.tokens = rate, capacity, deposit, min(b.tokens, capacity)
}

func (b *bucket) refill(d time.Duration) {
	b.tokens = min(b.tokens+b.rate*d.Seconds(), b.capacity)
}

// shortfall returns the seconds of refill until the bucket can pay cost, which
// are negative if it has tokens to spare.
func (b *bucket) shortfall(cost float64) float64 {
	if b.rate == 0 {
		return math.Inf(-1)
	}
	return (min(cost, b.deposit) - b.tokens) / b.rate
}

func (b *bucket) take(cost float64) {
	if b.rate != 0 {
		b.tokens -= cost
	}
}
