package simulation

import (
	"context"
	"slices"
	"time"

	"github.com/sluice/sluice/db"
)

// addedShift puts what clients add in the counter's top two bytes, which their values leave zero.
const addedShift = 48

// prefixSettings are what a life may open the store with, so tables made under each lie side by side.
var prefixSettings = []db.Prefixes{{}, {}, {EndBytes: "/"}, {Lengths: []int{4}}, {EndBytes: "/0", Lengths: []int{1, 5}}}

// count adds to some of the client's values. It leaves out those that have yet to
// expire, since the ledger would need to know when the call reads the clock: see addToLease.
func (c *client) count(ctx context.Context) error {
	now, slot := time.Now(), c.slot()
	var changes []change
	for range pick(c.rand, 1, 1, 4, 150, 1000) { // the last may go straight to tables
		if c.rand.IntN(20) == 0 {
			slot = c.slot()
		}
		if !slices.ContainsFunc(c.possible, func(s state) bool { return s[slot].at(now).deadline != 0 }) {
			changes = append(changes, change{from: slot, to: slot + 1, record: record{added: uint16(c.rand.Uint32())}, addedAt: now})
		}
	}
	if len(changes) != 1 {
		return c.apply(ctx, changes)
	}
	ch := changes[0]
	return c.commit(ctx, changes, true, func() error { return c.store.Add(ctx, c.key(ch.from), ch.delta()) })
}

func (c change) isAdd() bool { return !c.addedAt.IsZero() }

func (c change) delta() int64 { return int64(c.added) << addedShift }

// after returns what the Add c makes of r.
func (r record) after(c change) record {
	r = r.at(c.addedAt)
	r.added += c.added
	r.bare = r.id == 0
	return r
}

// addToLease adds to a lease that has not expired, which must then expire as if nothing had been added.
func (c *client) addToLease(ctx context.Context) error {
	clock := &c.clock
	clock.mu.Lock()
	i := slices.IndexFunc(clock.leases, func(l *lease) bool { return l.written && !l.reached })
	if i < 0 {
		clock.mu.Unlock()
		return nil
	}
	l := clock.leases[i]
	l.lateAdds++
	clock.mu.Unlock()

	var b db.Batch
	for range pick(c.rand, 1, 3, 150) {
		b.Add(l.key, 1)
	}
	w, _ := c.writer()
	err := w.Apply(ctx, &b)
	c.history.add("client %d added to %s: %v", c.owner, l.key, err)
	clock.mu.Lock()
	defer clock.mu.Unlock()
	if !l.reached {
		l.lateAdds--
	}
	return err
}
