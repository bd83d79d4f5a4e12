package cache

import (
	"context"
	"iter"

	"github.com/sluice/sluice/internal/keys"
)

// HotEntry is a copy of an entry that readers have wanted. It is valid until the next one is yielded.
type HotEntry struct {
	Owner      Owner
	Class      Class
	Key, Value []byte
}

// Hot yields the records and blocks of the given owners that readers have wanted: first
// those that were hits, then the others. No lock is held while it yields, so entries
// that move meanwhile may be missed or repeated. It stops when ctx ends.
func (c *Cache) Hot(ctx context.Context, owned func(Owner) bool) iter.Seq[HotEntry] {
	wasHit := func(_ *segment, e entry) bool { return e.uses() > 0 }
	wasWanted := func(seg *segment, e entry) bool {
		// Main also holds what was only written, and a segment of that alone is not used.
		return e.uses() == 0 && (seg.queue == Probation || seg.queue == Main && seg.used)
	}
	return func(yield func(HotEntry) bool) {
		for _, hot := range []func(*segment, entry) bool{wasHit, wasWanted} {
			choose := func(seg *segment, e entry) bool { return e.class() != Index && hot(seg, e) && owned(e.owner()) }
			for i := range c.shards {
				if !c.shards[i].yieldChosen(ctx, choose, yield) {
					return
				}
			}
		}
	}
}

// yieldChosen takes the lock for one segment at a time, and reports whether to go on.
func (s *shard) yieldChosen(ctx context.Context, choose func(*segment, entry) bool, yield func(HotEntry) bool) bool {
	var copies []byte
	for id := 1; ctx.Err() == nil; id++ {
		var exists bool
		if copies, exists = s.copyChosen(copies[:0], id, choose); !exists {
			return true
		}
		for e := entry(copies); len(e) > 0; e = e[e.size():] {
			if !yield(HotEntry{e.owner(), e.class(), e.key(), e.value()}) {
				return false
			}
		}
	}
	return false
}

// copyChosen appends entries of a segment to dst. It returns false if id is past the last segment.
func (s *shard) copyChosen(dst []byte, id int, choose func(*segment, entry) bool) ([]byte, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if id >= len(s.segments) {
		return dst, false
	}
	if seg := s.segments[id]; seg != nil {
		for e := entry(seg.data); len(e) > 0; e = e[e.size():] {
			if !e.removed() && choose(seg, e) {
				dst = append(dst, e[:e.size()]...)
			}
		}
	}
	return dst, true
}

// Owner returns the name space of the records.
func (r *Records) Owner() Owner { return r.owner }

// Current returns the record that a hot entry of r's has become, copied into *buf, or false
// if it is gone. It does not count as a use.
func (r *Records) Current(h HotEntry, buf *[]byte) (keys.Entry, bool) {
	return r.get(h.Key, false, buf)
}
