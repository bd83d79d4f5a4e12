// Package expiry decides which values have expired, by a clock that may step either way.
//
// A value expires when the clock passes its deadline. To keep it expired if the
// clock then steps back, a store keeps marks. A mark says that the clock reached
// a time after a certain write, so it binds only the writes up to that one: a
// wrong jump forward does no harm to what is written once it has been corrected.
package expiry

import (
	"math"
	"slices"

	"github.com/sluice/sluice/internal/keys"
)

// MaxMarks bounds a list of marks. A clock that never steps back needs one, and each step back may add one.
const MaxMarks = 64

// Mark says that the clock reached Time after the write Seq was visible.
type Mark struct {
	Seq  keys.Seq
	Time int64 // Unix nanoseconds
}

// Marks is in order of rising Seq and falling Time, since any other mark would
// add nothing. A list is never changed.
type Marks []Mark

// Valid reports whether the marks are few enough, and in order.
func (marks Marks) Valid() bool {
	for i := 1; i < len(marks); i++ {
		if marks[i].Seq <= marks[i-1].Seq || marks[i].Time >= marks[i-1].Time {
			return false
		}
	}
	return len(marks) <= MaxMarks
}

// Cover reports whether the clock has reached deadline since the write seq.
func (marks Marks) Cover(seq keys.Seq, deadline int64) bool {
	for _, m := range marks {
		if m.Seq >= seq {
			return m.Time >= deadline
		}
	}
	return false
}

// with returns the marks and one more. now is the clock's reading.
func (marks Marks) with(added Mark, now int64) Marks {
	if marks.Cover(added.Seq, added.Time) {
		return marks
	}
	result := make(Marks, 0, len(marks)+1)
	for _, m := range marks {
		if m.Time > added.Time {
			result = append(result, m)
		}
	}
	result = append(result, added)
	for _, m := range marks {
		if m.Seq > added.Seq {
			result = append(result, m)
		}
	}
	if len(result) > MaxMarks {
		return result.joinClosest(now)
	}
	return result
}

// joinClosest replaces two neighbours by one mark that covers both. That also expires
// the values written between the two whose deadlines lie between their times, so it
// takes the pair with the least of the future between them. It reuses the list's memory.
func (marks Marks) joinClosest(now int64) Marks {
	best, bestGap := 0, int64(math.MaxInt64)
	for i := range len(marks) - 1 {
		if gap := marks[i].Time - max(marks[i+1].Time, now); gap < bestGap {
			best, bestGap = i, gap
		}
	}
	marks[best].Seq = marks[best+1].Seq
	return slices.Delete(marks, best+1, best+2)
}

// upTo returns the marks as they bind the writes up to last, and no later ones.
func (marks Marks) upTo(last keys.Seq) Marks {
	for i, m := range marks {
		if m.Seq >= last {
			return append(slices.Clone(marks[:i]), Mark{last, m.Time})
		}
	}
	return marks
}

// Horizon is all that decides which values have expired for one reader.
type Horizon struct {
	Now   int64 // Unix nanoseconds
	Marks Marks
}

// Hides reports whether e has expired. A read whose result a user sees calls Clock.Expired instead.
func (h Horizon) Hides(e *keys.Entry) bool {
	deadline := e.Payload.Deadline()
	return deadline != 0 && (deadline <= h.Now || h.Marks.Cover(e.Seq, deadline))
}
