package simulation

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/db"
)

// view is a reader, and what it may show of a client's keys.
type view struct {
	db.Reader
	owner
	possible func() []state // asked once the read is over
	frozen   time.Time      // zero if its clock runs
}

func (c *client) ownView() view {
	return view{Reader: c.store, owner: c.owner, possible: func() []state { return c.possible }}
}

// frozenIn returns the view through a snapshot or a transaction that has just begun.
func (v view) frozenIn(r db.Reader, possible []state) view {
	return view{r, v.owner, func() []state { return possible }, time.Now()}
}

func (s *sight) note(o owner, key, value []byte) (err error) {
	if len(key) != len(o.key(0)) || bytes.Compare(key, o.key(0)) < 0 || bytes.Compare(key, o.key(slots)) >= 0 {
		return violation(fmt.Sprintf("a read of client %d's keys returned %q", o, key))
	}
	slot := slotOf(key)
	s.read[slot] = true
	s.state[slot], err = o.decode(slot, value)
	return err
}

// scan reads the slots in [from, to).
func (s *sight) scan(ctx context.Context, r db.Reader, o owner, from, to int, reverse bool) error {
	s.cover(from, to)
	var previous []byte
	var wrong error
	err := r.Scan(ctx, db.Range{Start: o.key(from), End: o.key(to), Reverse: reverse}, func(key, value []byte) bool {
		if order := bytes.Compare(previous, key); previous != nil && (order == 0 || order > 0 != reverse) {
			wrong = violation(fmt.Sprintf("a scan returned %s after %s", key, previous))
		} else {
			previous, wrong = append(previous[:0], key...), s.note(o, key, value)
		}
		return wrong == nil
	})
	return errors.Join(wrong, err)
}

func (s *sight) get(ctx context.Context, r db.Reader, o owner, slot int) error {
	s.read[slot] = true
	value, err := r.Get(ctx, o.key(slot))
	switch err {
	case nil:
		return s.note(o, o.key(slot), value)
	case db.ErrNotFound:
		return nil
	}
	return err
}

func (s *sight) getMany(ctx context.Context, r db.Reader, o owner, from, to int) error {
	s.cover(from, to)
	var keys [][]byte
	for slot := from; slot < to; slot++ {
		keys = append(keys, o.key(slot))
	}
	values, err := r.GetMany(ctx, keys)
	for i, value := range values {
		if value != nil {
			err = errors.Join(err, s.note(o, keys[i], value))
		}
	}
	return err
}

// iterate pauses halfway, so that the store changes or closes under the iterator.
func (s *sight) iterate(ctx context.Context, r db.Reader, o owner, from, to int) error {
	s.cover(from, to)
	it, err := r.NewIterator(ctx, db.Range{Start: o.key(from), End: o.key(to)})
	if err != nil {
		return err
	}
	for n := 0; err == nil && it.Next(); n++ {
		if key, value := slices.Clone(it.Key()), slices.Clone(it.Value()); it.Err() == nil {
			err = s.note(o, key, value)
		}
		if n == (to-from)/2 {
			time.Sleep(5 * time.Millisecond)
		}
	}
	return errors.Join(err, it.Err(), it.Close())
}

// wander moves an iterator about, and checks that each move skips no key.
func (c *client) wander(ctx context.Context, v view, now time.Time) error {
	it, err := v.NewIterator(ctx, db.Range{Start: v.key(0), End: v.key(slots)})
	if err != nil {
		return err
	}
	for moves := 0; moves < 8 && err == nil; moves++ {
		s, at, forward := &sight{now: now}, c.rand.IntN(slots), c.rand.IntN(2) == 0
		switch key := it.Key(); {
		case key != nil && forward && moves%3 > 0:
			at = slotOf(key) + 1
			it.Next()
		case key != nil && moves%3 > 0:
			at = slotOf(key)
			it.Prev()
		case forward:
			it.SeekGE(v.key(at))
		default:
			it.SeekLT(v.key(at))
		}
		key, value, deadline := slices.Clone(it.Key()), slices.Clone(it.Value()), it.Deadline()
		if err = it.Err(); err != nil {
			break
		}
		first, end := 0, slots
		if key != nil {
			first, end = slotOf(key), slotOf(key)+1
			if err = s.note(v.owner, key, value); err == nil && (forward != (first >= at) || !deadline.Equal(s.state[first].expiry())) {
				err = violation(fmt.Sprintf("a move from %d, forward %t, gave %s until %v", at, forward, key, deadline))
			}
		}
		if forward {
			s.cover(at, end)
		} else {
			s.cover(first, at)
		}
		err = errors.Join(err, s.check(v.possible()))
	}
	return errors.Join(err, it.Close())
}

// look makes one read of any kind, and checks it.
func (c *client) look(ctx context.Context, v view) (err error) {
	s := &sight{now: v.frozen}
	if s.now.IsZero() {
		s.now = time.Now()
	}
	switch from, to := c.span(); c.rand.IntN(7) {
	case 0:
		err = s.scan(ctx, v, v.owner, from, to, c.rand.IntN(2) == 0)
	case 1:
		err = s.getMany(ctx, v, v.owner, from, to)
	case 2:
		err = s.iterate(ctx, v, v.owner, from, to)
	case 3:
		return c.wander(ctx, v, s.now)
	default:
		err = s.get(ctx, v, v.owner, c.slot())
	}
	if err != nil {
		return err
	}
	return s.check(v.possible())
}

func (c *client) read(ctx context.Context) error {
	return c.look(ctx, c.ownView())
}

// readBeforeExpiry starts a Get just before the next deadline, which passes if it has to wait for the disk.
func (c *client) readBeforeExpiry(ctx context.Context) error {
	slot, wait := -1, 200*time.Millisecond
	for i, r := range c.possible[0] {
		if left := time.Until(r.expiry()); left > 0 && left < wait {
			slot, wait = i, left
		}
	}
	if slot < 0 {
		return nil
	}
	c.pause(ctx, wait-1)
	c.crowdOut()()
	return c.checkGet(ctx, slot)
}

func (c *client) checkGet(ctx context.Context, slot int) error {
	s := &sight{now: time.Now()}
	if err := s.get(ctx, c.store, c.owner, slot); err != nil {
		return err
	}
	return s.check(c.possible)
}

// readSnapshot keeps each snapshot for a few reads, while writes and merges go on.
func (c *client) readSnapshot(ctx context.Context) error {
	if old, ok := c.snapshot.Reader.(*db.Snapshot); ok {
		if c.rand.IntN(4) > 0 {
			return c.look(ctx, c.snapshot)
		}
		c.snapshot = view{}
		return old.Close()
	}
	snapshot, err := c.store.Snapshot()
	if err == nil {
		c.snapshot = c.ownView().frozenIn(snapshot, c.possible)
	}
	return err
}
