package ratelimit

import (
	"math"
	"time"
)

const (
	// slotLength is fine enough that rounding a window up to whole slots costs
	// an eighth of the default margin.
	slotLength = 250 * time.Microsecond
	slots      = int64(shortestWindow/slotLength) + 1
)

// ledger records what a bucket has spent in the last shortestWindow.
type ledger struct {
	now   time.Duration
	spent [slots]float64
	total float64
}

func slotAt(t time.Duration) int64 { return int64(t / slotLength) }

func (l *ledger) advance(d time.Duration) {
	from := slotAt(l.now)
	l.now += d
	for s := from + 1; s <= min(slotAt(l.now), from+slots); s++ {
		l.total -= l.spent[s%slots]
		l.spent[s%slots] = 0
	}
}

func (l *ledger) add(cost float64) {
	l.spent[slotAt(l.now)%slots] += cost
	l.total += cost
}

// untilAtMost returns the seconds until the total has fallen to limit, or minus
// infinity if it is there already.
func (l *ledger) untilAtMost(limit float64) float64 {
	if l.total <= limit {
		return math.Inf(-1)
	}
	s := slotAt(l.now)
	for left, last := l.total, s+slots; left > limit && s < last; {
		s++
		left -= l.spent[s%slots]
	}
	return (time.Duration(s)*slotLength - l.now).Seconds()
}
