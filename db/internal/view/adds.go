package view

import (
	"bytes"
	"context"
	"errors"

	"github.com/sluice/sluice/db/internal/memtable"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/counter"
	"github.com/sluice/sluice/internal/keys"
)

// addsPerRead is how many Adds cost a reader about what a device operation does.
const addsPerRead = 512

func isAdd(e *keys.Entry) bool { return e.Payload.Kind() == keys.Add }

// chain gathers a key's versions, newest first, down to the base of its Adds.
type chain struct {
	links counter.Chain
	base  *keys.Entry // nil if there is none
	ended bool
}

// take is given each version in turn, and reports whether older ones still matter.
func (c *chain) take(v *View, e *keys.Entry) (more bool) {
	switch {
	case v.Deletes.Covering(e) != nil:
		c.ended = true
	case isAdd(e):
		c.links = append(c.links, v.link(e))
	default:
		c.base, c.ended = new(*e), true
	}
	return !c.ended
}

func (v *View) link(e *keys.Entry) counter.Link {
	l := counter.LinkOf(e)
	if e.Seq == keys.MaxSeq { // a transaction's own, which has no time yet
		l.At = v.Horizon
	}
	return l
}

// sum returns the version that c comes to, with its payload appended to dst.
func (v *View) sum(dst, key []byte, c *chain) (keys.Entry, error) {
	if len(c.links) == 0 {
		return keys.Entry{Key: key, Payload: keys.Tombstone}, nil // a deleted range covers them
	}
	payload, err := c.links.Sum(dst, c.base, v.Tree.Env.Codec, func(l counter.Link, base *keys.Entry) (int64, error) {
		for _, mem := range v.state.Mems {
			if mem.First() <= l.Seq {
				return mem.AddedAfterExpiry(key, l.Seq, base)
			}
		}
		return l.Delta, nil // tables hold no link within which its base expired
	})
	if err != nil && !errors.Is(err, memtable.ErrFreed) {
		err = v.undecodable(err)
	}
	return keys.Entry{Key: key, Seq: c.links[0].Seq, Payload: payload}, err
}

// sumFromMemory returns key's value, given that inMemory has found the Add newest.
func (v *View) sumFromMemory(ctx context.Context, key []byte, newest keys.Entry, s *scratch) (keys.Entry, error) {
	var c chain
	if newest.Seq == keys.MaxSeq {
		c.take(v, &newest)
	}
	if err := v.gather(ctx, key, &c, s); err != nil {
		return keys.Entry{}, err
	}
	return v.sum(nil, key, &c)
}

// gather gives c the versions in the memtables, and if that is not enough, the value that tables hold.
func (v *View) gather(ctx context.Context, key []byte, c *chain, s *scratch) error {
	for _, mem := range v.state.Mems {
		for e := range mem.Versions(key, v.Seq) {
			if !c.take(v, e) {
				return nil
			}
		}
	}
	// It reads as of before those Adds, so that a stale base cannot enter the record cache once their flush has begun.
	earlier := *v
	if len(c.links) > 0 {
		earlier.Seq = min(v.Seq, c.links[len(c.links)-1].Oldest()-1)
	}
	e, found := v.Tree.Records.Get(key, &s.record)
	var err error
	if !found || e.Seq > earlier.Seq {
		e, found, err = earlier.inTables(ctx, key, v.state.Runs, s)
	}
	if found && err == nil {
		c.take(v, &e)
	}
	return err
}

// sumFromTables returns the value that tables hold for a key, given that an Add has just been found in at.
// It charges the tables with Adds for the further reads, so that they get merged.
func (v *View) sumFromTables(ctx context.Context, newest keys.Entry, at candidate, s *scratch) (keys.Entry, error) {
	var c chain
	deeper := scratches.Get().(*scratch) // s may hold blocks for other keys
	defer v.recycle(deeper)
	for e, found, key := newest, true, newest.Key; ; {
		before := len(c.links)
		if found {
			if err := at.table.Versions(at.block, &e, &s.table, func(e *keys.Entry) bool { return c.take(v, e) }); err != nil {
				return keys.Entry{}, err
			}
			at.table.ExtraReads.Add(int64((len(c.links) - before) / addsPerRead))
		}
		if c.ended {
			return v.sum(nil, key, &c)
		}
		next, err := v.locate(ctx, key, at.older)
		if err != nil {
			return keys.Entry{}, err
		}
		if next.table == nil {
			return v.sum(nil, key, &c)
		}
		if found && !next.table.Cached(next.block) {
			at.table.ExtraReads.Add(1)
			v.Tree.Env.Blocks.ExtraReads.Add(1)
		}
		at, s = next, deeper
		if e, found, err = at.table.Find(ctx, at.block, key, v.Seq, &s.table); err != nil {
			return keys.Entry{}, err
		}
	}
}

// Base returns key's version at a moment, with any Adds applied and in memory of its own. It is a
// tombstone if there is none, and may have expired. It is for a flush or merge that holds the next Add.
func Base(ctx context.Context, t *tree.Tree, state *tree.State, at tree.Moment, key []byte) (keys.Entry, error) {
	v := View{Source: &Source{Tree: t, Counters: new(Counters)}, Moment: at, state: state}
	s := scratches.Get().(*scratch)
	defer v.recycle(s)
	var c chain
	if err := v.gather(ctx, key, &c, s); err != nil {
		return keys.Entry{}, err
	}
	if len(c.links) == 0 && c.base != nil {
		return keys.Entry{Key: key, Seq: c.base.Seq, Payload: bytes.Clone(c.base.Payload)}, nil
	}
	return v.sum(nil, key, &c)
}

// sumForward returns the value of w.key, whose newest version is the Add e, and the entry that its sources are then on.
func (w *walker) sumForward(e *keys.Entry) (sum keys.Entry, at *keys.Entry) {
	c := chain{links: w.links[:0]}
	for e != nil && bytes.Equal(e.Key, w.key) && c.take(&w.view, e) {
		e = w.sources.skip()
	}
	return w.keepSum(w.key, &c), e
}

// sumBackward returns the Add e applied to the version of its key that came before it, if one did.
func (w *walker) sumBackward(e *keys.Entry) keys.Entry {
	c := chain{links: append(w.links[:0], w.view.link(e))}
	if w.copiedSeq != 0 && bytes.Equal(e.Key, w.key) {
		c.base = &keys.Entry{Seq: w.copiedSeq, Payload: w.copied}
	}
	return w.keepSum(e.Key, &c)
}

// keepSum is sum in the walker's memory. It returns a tombstone if it has set w.err.
func (w *walker) keepSum(key []byte, c *chain) keys.Entry {
	sum, err := w.view.sum(w.summed[:0], key, c)
	w.links = c.links
	if err != nil {
		w.err = err
		return keys.Entry{Key: key, Payload: keys.Tombstone}
	}
	if len(c.links) > 0 {
		w.summed = sum.Payload
	}
	return sum
}
