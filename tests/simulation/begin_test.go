package simulation

import (
	"cmp"
	"context"
	"errors"

	"github.com/sluice/sluice/db"
)

// beginAndCommit makes a batch's writes in a transaction that it ends itself.
func (c *client) beginAndCommit(ctx context.Context) error {
	changes := c.mixture()
	own := ledger{possible: c.possible}
	own.add(write{changes: changes})
	return c.commit(ctx, changes, true, func() error {
		t, err := c.store.Begin(ctx)
		if err != nil {
			return err
		}
		defer t.Discard()
		for _, ch := range changes {
			if ch.id != 0 {
				err = errors.Join(err, t.PutUntil(c.key(ch.from), c.encode(ch.from, ch.record), ch.expiry()))
			} else {
				err = errors.Join(err, t.DeleteRange(c.key(ch.from), c.key(ch.to)))
			}
		}
		if err == nil {
			err = c.look(ctx, c.ownView().frozenIn(t, own.possible))
		}
		if errors.Is(err, db.ErrClosed) && ctx.Err() != nil { // which has ended its iterator
			return ctx.Err()
		}
		if err = cmp.Or(err, c.mayWithdraw()); err != nil {
			return err
		}
		return t.Commit(ctx)
	})
}
