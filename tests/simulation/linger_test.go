package simulation

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sluice/sluice/db"
)

// linger leaves an iterator on a key while its keys are overwritten and its memtables flushed, and then finishes the scan.
func (c *client) linger(ctx context.Context) error {
	s, possible := &sight{now: time.Now()}, slices.Clone(c.possible)
	s.cover(0, slots)
	it, err := c.store.NewIterator(ctx, db.Range{Start: c.key(0), End: c.key(slots)})
	if err != nil {
		return err
	}
	move, pauseAt := pick(c.rand, it.Next, it.Prev), c.rand.IntN(4)
	for n := 0; err == nil && move(); n++ {
		if key, value := slices.Clone(it.Key()), slices.Clone(it.Value()); it.Err() == nil {
			err = s.note(c.owner, key, value)
		}
		for _, change := range []func(context.Context) error{c.put, c.deleteRange, c.compact} {
			if n == pauseAt && err == nil {
				err = change(ctx)
			}
		}
	}
	if err := errors.Join(err, it.Close()); err != nil {
		return err
	}
	return s.check(possible)
}
