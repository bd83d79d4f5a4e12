package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// maxUncertain bounds a ledger's open questions, each of which doubles its possible states.
const maxUncertain = 3

// state is what a client's keys hold.
type state [slots]record

// change sets the slots in [from, to). With the zero record it deletes them.
type change struct {
	from, to int
	record
	addedAt time.Time // set if it is an Add, of record.added
}

func (c change) String() string {
	if c.isAdd() {
		return fmt.Sprintf("%d+%d", c.from, c.added)
	}
	if c.id == 0 {
		return fmt.Sprintf("-%d..%d", c.from, c.to)
	}
	return fmt.Sprintf("%d=%v", c.from, c.record)
}

func (s *state) apply(changes []change) {
	for _, c := range changes {
		for slot := c.from; slot < c.to; slot++ {
			if c.isAdd() {
				s[slot] = s[slot].after(c)
			} else {
				s[slot] = c.record
			}
		}
	}
}

// sight is what one read saw of some slots.
type sight struct {
	state
	read [slots]bool
	now  time.Time
}

func (s *sight) cover(from, to int) {
	for slot := from; slot < to; slot++ {
		s.read[slot] = true
	}
}

func (s *sight) fits(want *state) bool {
	for slot, read := range s.read {
		if read && s.state[slot] != want[slot].at(s.now) {
			return false
		}
	}
	return true
}

func (s *sight) differences(want *state) string {
	var b strings.Builder
	for slot, read := range s.read {
		if r := want[slot].at(s.now); read && s.state[slot] != r {
			fmt.Fprintf(&b, " %d=%v (not %v)", slot, s.state[slot], r)
		}
	}
	return b.String()
}

// check fails unless one of the possible states explains s.
func (s *sight) check(possible []state) error {
	for i := range possible {
		if s.fits(&possible[i]) {
			return nil
		}
	}
	return violation("a read at " + s.now.Format(clockFormat) + " saw" + s.differences(&possible[len(possible)-1]))
}

// tick orders the beginnings and ends of calls, across clients.
type tick int64

// write is a call that was applied, or may have been.
type write struct {
	changes            []change
	began, ended       tick
	endedAt            time.Time
	durable, uncertain bool
}

// guarantee says which acknowledged writes no crash may lose, beside the durable ones.
type guarantee struct {
	endedBefore tick
	olderThan   time.Time
}

func (g guarantee) covers(w write) bool {
	return !w.uncertain && (w.durable || w.ended < g.endedBefore || w.endedAt.Before(g.olderThan))
}

// ledger is the model of one client's keys.
type ledger struct {
	base      state // known to be durable
	writes    []write
	uncertain int
	possible  []state // what a read may see now
}

func (l *ledger) reset(s state) { *l = ledger{base: s, possible: []state{s}} }

func (l *ledger) add(w write) {
	l.writes = append(l.writes, w)
	applied := slices.Clone(l.possible) // snapshots keep the old slice
	for i := range applied {
		applied[i].apply(w.changes)
	}
	if w.uncertain {
		l.uncertain++
		applied = slices.Concat(l.possible, applied)
	}
	l.possible = applied
}

// explain finds a prefix of the writes that leads to what survived a crash and keeps g.
// It returns when the last write of the shortest one began.
func (l *ledger) explain(survived *sight, g guarantee) (tick, error) {
	shortest := 0
	for i, w := range l.writes {
		if g.covers(w) {
			shortest = i + 1
		}
	}
	var began []tick
	var guaranteed state
	for applied := range 1 << l.uncertain { // a bit for each uncertain write
		s, last := l.base, tick(0)
		for n := 0; ; n++ {
			if n == shortest {
				guaranteed = s
			}
			if n >= shortest && survived.fits(&s) {
				began = append(began, last)
				break
			}
			if n == len(l.writes) {
				break
			}
			w := l.writes[n]
			if !w.uncertain || applied&1 == 1 {
				s.apply(w.changes)
				last = w.began
			}
			if w.uncertain {
				applied >>= 1
			}
		}
	}
	if len(began) == 0 {
		return 0, violation(fmt.Sprintf("what survived is no prefix of the %d writes that holds the first %d:%s",
			len(l.writes), shortest, survived.differences(&guaranteed)))
	}
	return slices.Min(began), nil
}
