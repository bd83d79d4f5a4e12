package ratelimit

import "math"

// resource is one of the two things that a volume meters.
type resource int

const (
	operations resource = iota
	bandwidth

	resources
)

func (r resource) other() resource { return resources - 1 - r }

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
