package view

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/keys"
)

// maxParallelReads is deep enough to reach the IOPS of the fastest volumes, and
// bounds the buffers in use to 16 MiB.
const maxParallelReads = 64

// noIO has ended, so a lookup under it fails where it would have to read.
var noIO = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

// lookup is one key of a GetMany.
type lookup struct {
	candidate // its table is nil until it is located, and if the key is in none
	key       []byte
	value     *[]byte
	add       *keys.Entry // its newest version, if that is an Add in memory
}

// GetMany looks up keys, with nil for those that do not exist. The index pages that
// are not in memory are read in parallel, and then the blocks, neighbours by one request.
func (v *View) GetMany(ctx context.Context, keys [][]byte) ([][]byte, error) {
	values := make([][]byte, len(keys))
	misses, err := v.getCached(ctx, keys, values)
	if err != nil || len(misses) == 0 {
		return values, err
	}
	if misses, err = v.locateAll(ctx, misses); err != nil {
		return nil, err
	}
	slices.SortFunc(misses, func(a, b lookup) int {
		return cmp.Or(cmp.Compare(a.table.Num, b.table.Num), bytes.Compare(a.key, b.key))
	})
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxParallelReads)
	for len(misses) > 0 && ctx.Err() == nil {
		n := countNear(misses)
		near := misses[:n]
		misses = misses[n:]
		group.Go(func() error { return v.getNear(ctx, near) })
	}
	cancelled := ctx.Err()
	return values, cmp.Or(group.Wait(), cancelled)
}

// countNear returns how many of the first lookups one read should serve.
func countNear(sorted []lookup) int {
	first := sorted[0]
	for n := 1; n < len(sorted); n++ {
		if sorted[n].table != first.table || !first.table.Joins(first.block, sorted[n-1].block, sorted[n].block) {
			return n
		}
	}
	return len(sorted)
}

// getCached fills in the values that need no I/O, and returns the rest.
func (v *View) getCached(ctx context.Context, keys, values [][]byte) (misses []lookup, _ error) {
	s := scratches.Get().(*scratch)
	defer v.recycle(s)
	for i, key := range keys {
		l := lookup{key: key, value: &values[i]}
		e, found := v.inMemory(key, s)
		var err error
		if !found {
			if l.candidate, err = v.locate(noIO, key, v.state.Runs); err != nil || l.table != nil && !l.table.Cached(l.block) {
				misses = append(misses, l)
				continue
			}
			e, found, err = v.inCandidate(ctx, key, l.candidate, s)
		} else if isAdd(&e) {
			l.add = new(e)
			if e, err = v.sumFromMemory(noIO, key, e, s); err != nil {
				misses = append(misses, l)
				continue
			}
		}
		if err := v.answer(l, &e, found, err); err != nil {
			return nil, err
		}
	}
	return misses, nil
}

// locateAll returns the lookups whose keys some table may hold.
func (v *View) locateAll(ctx context.Context, all []lookup) ([]lookup, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxParallelReads)
	for i := range all {
		if l := &all[i]; l.table == nil {
			group.Go(func() (err error) {
				if l.add != nil {
					return v.answerAdd(ctx, *l)
				}
				if l.candidate, err = v.locate(ctx, l.key, v.state.Runs); l.table == nil {
					err = v.answer(*l, nil, false, err)
				}
				return err
			})
		}
	}
	err := group.Wait()
	return slices.DeleteFunc(all, func(l lookup) bool { return l.table == nil }), err
}

func (v *View) getNear(ctx context.Context, near []lookup) error {
	s := scratches.Get().(*scratch)
	defer v.recycle(s)
	for _, l := range near {
		if err := l.table.Hold(ctx, l.block, near[len(near)-1].block, &s.table); err != nil {
			return err
		}
		e, found, err := v.inCandidate(ctx, l.key, l.candidate, s)
		if err := v.answer(l, &e, found, err); err != nil {
			return err
		}
	}
	return nil
}

func (v *View) answerAdd(ctx context.Context, l lookup) error {
	s := scratches.Get().(*scratch)
	defer v.recycle(s)
	e, err := v.sumFromMemory(ctx, l.key, *l.add, s)
	return v.answer(l, &e, true, err)
}

// answer stores the outcome of a search, unless that is an error.
func (v *View) answer(l lookup, e *keys.Entry, found bool, err error) error {
	if err != nil {
		return err
	}
	result, err := v.result(e, found, true)
	*l.value = result.Value
	return err
}
