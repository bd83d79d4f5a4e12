package db

import "context"

// Estimate is about how much a range holds.
type Estimate struct {
	Bytes int64 // as stored: compressed, and with their share of indexes and filters
	Keys  int64
}

// Estimate sizes a range, recent writes included. What DeleteRange has removed is left out at
// once. Other dead versions, and the deletions that hide them, count until a merge drops them.
// It reads no data block: only index pages that are not cached, where the range or a deleted
// range ends within a table. A Limit is refused with errors.ErrUnsupported.
func (d *DB) Estimate(ctx context.Context, r Range) (Estimate, error) {
	if err := r.refuseLimit("Estimate"); err != nil {
		return Estimate{}, err
	}
	v, err := d.source.Open(ctx)
	if err != nil {
		return Estimate{}, err
	}
	defer v.Release()
	bytes, keys, err := v.Estimate(ctx, r.span())
	return Estimate{Bytes: bytes, Keys: keys}, err
}
