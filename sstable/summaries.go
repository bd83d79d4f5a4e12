package sstable

import (
	"container/list"
	"sync"

	"github.com/sluice/sluice/internal/arena"
	"github.com/sluice/sluice/internal/memplan"
)

// Summaries bounds the summaries that the tables of a pool keep.
type Summaries struct {
	arena  *arena.Arena
	chunks chunkCounts

	mu     sync.Mutex
	loaded list.List // of *Reader, the next to be judged first
	bytes  int64
}

// NewSummaries returns an empty set that charges its memory to a.
func NewSummaries(a *arena.Arena) *Summaries { return &Summaries{arena: a} }

// add gives r its summary, and takes away those that nobody has used for a while.
func (all *Summaries) add(r *Reader, s summary) {
	size := s.heapBytes() + all.chunks.add(s)
	all.arena.Reserve(size)
	all.mu.Lock()
	defer all.mu.Unlock()
	r.summary.Store(&s)
	r.place, all.bytes = all.loaded.PushBack(r), all.bytes+size
	for turns := 2 * all.loaded.Len(); turns > 0 && all.bytes > memplan.Summaries.Of(all.arena.Limit()); turns-- {
		other := all.loaded.Front().Value.(*Reader)
		if all.loaded.MoveToBack(other.place); other != r && !other.used.Swap(false) {
			other.evicted.Store(true)
			all.take(other)
		}
	}
}

// remove takes r's summary, if it has one.
func (all *Summaries) remove(r *Reader) summary {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.take(r)
}

func (all *Summaries) take(r *Reader) summary {
	s := r.summary.Swap(nil)
	if s == nil {
		return nil
	}
	all.loaded.Remove(r.place)
	size := s.heapBytes() + all.chunks.remove(*s)
	all.bytes -= size
	all.arena.Reserve(-size)
	return *s
}
