package migrate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"
)

// errMismatch means that the copy does not hold what the source holds.
var errMismatch = errors.New("the copy differs from the source")

// verify walks both stores side by side. A key may be in only one of them if it
// expired while they were being read.
func (c *conversion) verify(ctx context.Context, to target) (err error) {
	originals, err := c.from.seek(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, originals.Close()) }()
	copies, err := to.seek(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, copies.Close()) }()

	want, wantErr := originals.next()
	got, gotErr := copies.next()
	for wantErr == nil && gotErr == nil {
		if want == nil && got == nil {
			return nil
		}
		switch order := compareKeys(want, got); {
		case order < 0:
			if !want.expired() {
				return mismatch(want, "is missing")
			}
			want, wantErr = originals.next()
		case order > 0:
			if err := c.settleSurplus(to, got); err != nil {
				return err
			}
			got, gotErr = copies.next()
		case !bytes.Equal(want.value, got.value):
			return mismatch(want, "has another value")
		case !want.deadline.Equal(got.deadline) && !c.opts.DropExpiry:
			return mismatch(want, "has another deadline")
		default:
			if err := c.advance(ctx, &c.report.Verified, want); err != nil {
				return err
			}
			want, wantErr = originals.next()
			got, gotErr = copies.next()
		}
	}
	return errors.Join(wantErr, gotErr)
}

// compareKeys orders two entries. Nil, the end of a store, comes after every key.
func compareKeys(a, b *entry) int {
	switch {
	case a == nil:
		return 1
	case b == nil:
		return -1
	}
	return bytes.Compare(a.key, b.key)
}

// settleSurplus judges a key that only the copy has.
func (c *conversion) settleSurplus(to target, e *entry) error {
	// A key copied without its deadline outlives the original, and must follow it.
	if p, ok := to.(pebbleStore); ok && c.opts.DropExpiry {
		return p.delete(e.key)
	}
	if !e.expired() {
		return mismatch(e, "is not in the source")
	}
	return nil
}

func (e *entry) expired() bool {
	return !e.deadline.IsZero() && !e.deadline.After(time.Now())
}

func mismatch(e *entry, how string) error {
	return fmt.Errorf("%w: key %.64q %s", errMismatch, e.key, how)
}
