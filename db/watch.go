package db

import (
	"cmp"
	"context"
)

// Watch returns a channel that becomes ready once a write that touches r is visible, range deletes and
// ingests included; expiry is not a write. Call it before the first read, and read again after each signal.
//
// Signals coalesce and never hold up a writer. One may come in vain, as for an ingest whose keys lie on
// both sides of r. The channel closes when ctx ends or the store closes.
func (d *DB) Watch(ctx context.Context, r Range) (<-chan struct{}, error) {
	if d.tree.Closed() {
		return nil, ErrClosed
	}
	if err := cmp.Or(checkSpan(r.Start, r.End), r.refuseLimit("Watch"), ctx.Err()); err != nil {
		return nil, err
	}
	return d.watchers.Add(ctx, r.span().Clone())
}
