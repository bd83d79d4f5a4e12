package view

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/sstable"
)

// maxParallelReads is deep enough to reach the IOPS of the fastest volumes, and
// bounds the buffers in use to 16 MiB.
const maxParallelReads = 64

// miss is a key that needs the device.
type miss struct {
	candidate
	key   []byte
	value *[]byte
}

// GetMany looks up keys, with nil for those that do not exist. Those not in memory
// are read in parallel, neighbours by one request.
func (v *View) GetMany(ctx context.Context, keys [][]byte) ([][]byte, error) {
	v.fixClock() // before other goroutines share v
	values := make([][]byte, len(keys))
	misses, err := v.getCached(ctx, keys, values)
	if err != nil || len(misses) == 0 {
		return values, err
	}
	slices.SortFunc(misses, func(a, b miss) int {
		return cmp.Or(cmp.Compare(a.table.Num, b.table.Num), bytes.Compare(a.key, b.key))
	})
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxParallelReads)
	for len(misses) > 0 && ctx.Err() == nil {
		n := 1
		for n < len(misses) && misses[n].table == misses[0].table && sstable.Joins(misses[0].block, misses[n-1].block, misses[n].block) {
			n++
		}
		near := misses[:n]
		misses = misses[n:]
		group.Go(func() error { return v.getNear(ctx, near) })
	}
	cancelled := ctx.Err()
	return values, cmp.Or(group.Wait(), cancelled)
}

// getCached fills in the values that need no I/O, and returns the rest.
func (v *View) getCached(ctx context.Context, keys, values [][]byte) (misses []miss, _ error) {
	s := scratches.Get().(*scratch)
	defer s.release()
	for i, key := range keys {
		e, found := v.inMemory(key, s)
		if !found {
			c, err := v.locate(ctx, key, v.state.Runs)
			if err == nil && c.table != nil {
				if !c.table.Cached(c.block) {
					misses = append(misses, miss{c, key, &values[i]})
					continue
				}
				e, found, err = v.inCandidate(ctx, key, c, s)
			}
			if err != nil {
				return nil, err
			}
		}
		result, err := v.result(&e, found, true)
		if err != nil {
			return nil, err
		}
		values[i] = result.Value
	}
	return misses, nil
}

func (v *View) getNear(ctx context.Context, near []miss) error {
	s := scratches.Get().(*scratch)
	defer s.release()
	for _, m := range near {
		if err := m.table.Hold(ctx, m.block, near[len(near)-1].block, &s.table); err != nil {
			return err
		}
		e, found, err := v.inCandidate(ctx, m.key, m.candidate, s)
		if err != nil {
			return err
		}
		result, err := v.result(&e, found, true)
		if err != nil {
			return err
		}
		*m.value = result.Value
	}
	return nil
}
