package simulation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/internal/expiry"
)

// maxLeases is how many of the latest leases are followed.
const maxLeases = 6

// clock is the machine's clock, and the leases that test it. The ledgers assume a
// clock that never steps, so in a world where it does, only leases have deadlines.
type clock struct {
	steps bool

	mu      sync.Mutex
	offset  time.Duration // from the bubble's clock
	stepped int           // how often
	leases  []*lease
	issued  int
}

// lease is a key that is written once, with a deadline.
type lease struct {
	key      []byte
	deadline time.Time
	written  bool      // and no crash can have lost it since
	durable  bool      // by the way it was written
	reached  bool      // the clock has shown the deadline since the write began
	lateAdds int       // that may have come after that, and so have made it a counter that never expires
	goneAt   time.Time // when a reader first found it expired, by the bubble's clock
}

// context makes a store that is opened under it read c.
func (c *clock) context(ctx context.Context) context.Context {
	return expiry.WithSource(ctx, func() time.Time {
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.read()
	})
}

// read requires c.mu.
func (c *clock) read() time.Time {
	now := time.Now().Add(c.offset)
	for _, l := range c.leases {
		l.reached = l.reached || !now.Before(l.deadline)
	}
	return now
}

// restart forgets what the end of a life may have lost. What readers found before safeBefore was saved.
func (c *clock) restart(safeBefore time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, l := range c.leases {
		l.written = l.written && l.durable
		if !l.goneAt.Before(safeBefore) {
			l.goneAt = time.Time{}
		}
	}
}

// endLeases is restart for the end of l.
func (l *life) endLeases() {
	safeBefore := time.Now().Add(1)
	if calm := l.disk.now().calmUntil; !calm.IsZero() {
		safeBefore = calm.Add(-noSyncLoss)
	}
	l.clock.restart(safeBefore)
}

// useClock writes a lease, moves the clock or reads the leases.
func (c *client) useClock(ctx context.Context) error {
	if !c.clock.steps {
		return nil
	}
	switch n := c.rand.IntN(20); {
	case n < 5:
		return c.writeLease(ctx)
	case n < 10:
		c.stepClock()
		return nil
	}
	return c.checkLeases(ctx, c.store, c.clock.now())
}

// stepClock moves the clock by up to years, or puts it right.
func (c *client) stepClock() {
	c.clock.mu.Lock()
	defer c.clock.mu.Unlock()
	c.clock.stepped++
	c.clock.offset = pick(c.rand, -time.Second, 0, time.Second) << pick(c.rand, 0, 4, 12, 26)
	c.history.add("the clock is now off by %v", c.clock.offset)
}

func (c *client) writeLease(ctx context.Context) error {
	clock := &c.clock
	clock.mu.Lock()
	clock.issued++
	l := &lease{key: fmt.Append(nil, "lease/", clock.issued), deadline: clock.read().Add(time.Millisecond << c.rand.IntN(24))}
	clock.leases = append(clock.leases[max(0, len(clock.leases)+1-maxLeases):], l)
	clock.mu.Unlock()

	var err error
	w, durable := c.writer()
	if c.rand.IntN(8) == 0 {
		durable = true
		err = c.store.Ingest(ctx, db.IngestOptions{}, func(in *db.Ingester) error { return in.PutUntil(l.key, nil, l.deadline) })
	} else {
		var b db.Batch
		b.PutUntil(l.key, nil, l.deadline)
		err = w.Apply(ctx, &b)
	}
	c.history.add("client %d wrote %s until %v, durable %t: %v", c.owner, l.key, l.deadline, durable, err)
	clock.mu.Lock()
	defer clock.mu.Unlock()
	l.written, l.durable = err == nil, durable
	return err
}

// clockState is what was known before a read began.
type clockState struct {
	time    time.Time
	stepped int
	leases  []*lease
	before  []lease
}

func (c *clock) now() clockState {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := clockState{time: c.read(), stepped: c.stepped, leases: slices.Clone(c.leases)}
	for _, l := range c.leases {
		s.before = append(s.before, *l)
	}
	return s
}

func (c *client) checkLeasesInCheckpoint(ctx context.Context) error {
	if !c.clock.steps {
		return nil
	}
	dir, start := c.newCopyDir(), c.clock.now()
	if err := c.store.Checkpoint(ctx, dir); err != nil {
		return err
	}
	c.stepClock()
	opts := c.sideOptions(c.afterCut())
	opts.ReadOnly = true
	ctx = c.clock.context(context.Background())
	store, err := db.Open(ctx, dir, opts)
	if err == nil {
		err = errors.Join(c.checkLeases(ctx, store, start), store.Close())
	}
	if err != nil {
		return violation(fmt.Sprint("in the copy: ", err))
	}
	return nil
}

func (c *client) checkLeases(ctx context.Context, store *db.DB, start clockState) error {
	var reader db.Reader = store
	if c.rand.IntN(3) == 0 {
		snapshot, err := store.Snapshot()
		if err != nil {
			return err
		}
		defer func() { _ = snapshot.Close() }() // it cannot fail
		reader = snapshot
	}
	for i, l := range start.leases {
		found, err := c.find(ctx, reader, l.key)
		if err == nil {
			err = c.clock.judge(start, i, found, store == c.store)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// find looks for key in any of the ways to read.
func (c *client) find(ctx context.Context, r db.Reader, key []byte) (found bool, err error) {
	switch way := c.rand.IntN(4); way {
	case 0:
		return r.Has(ctx, key)
	case 1:
		values, err := r.GetMany(ctx, [][]byte{key})
		return err == nil && values[0] != nil, err
	default:
		span := db.Range{Start: key, End: append(slices.Clone(key), 0), Reverse: way == 2}
		err = r.Scan(ctx, span, func(_, _ []byte) bool { found = true; return true })
		return found, err
	}
}

// judge checks what a read found of start's lease i. What a copy of the store finds does not bind the store.
func (c *clock) judge(start clockState, i int, found, binding bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	l, before := start.leases[i], start.before[i]
	followed := slices.Contains(c.leases, l)
	switch {
	case l.lateAdds > 0:
		return nil
	case found && !before.goneAt.IsZero():
		return violation(fmt.Sprintf("%s is back, though a reader found it expired at %s", l.key, before.goneAt.Format(clockFormat)))
	case found && c.stepped == start.stepped && !start.time.Before(l.deadline):
		return violation(fmt.Sprintf("%s outlived its deadline", l.key))
	case found || !before.written || !followed:
		return nil
	case !l.reached:
		return violation(fmt.Sprintf("%s is gone, though the clock never showed its deadline", l.key))
	case binding && l.goneAt.IsZero():
		l.goneAt = time.Now()
	}
	return nil
}
