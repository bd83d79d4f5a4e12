package sstable

import (
	"bytes"
	"container/list"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/internal/arena"
	"github.com/sluice/sluice/internal/memplan"
)

// Summaries bounds the summaries that the tables of a pool keep.
type Summaries struct {
	arena  *arena.Arena
	chunks chunkCounts

	pagesBytes atomic.Int64 // of all the pool's tables, in memory or not

	mu        sync.Mutex
	loaded    list.List // of *Reader, the next to be judged first
	bytes     int64
	heldBytes int64 // of bytes, for pages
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
		all.loaded.MoveToBack(other.place)
		if other != r && !other.used.Swap(false) {
			other.evicted.Store(true)
			all.take(other)
		}
	}
}

// holdPages keeps a copy of r's pages for as long as its summary, if there is room.
func (all *Summaries) holdPages(r *Reader, pages []byte) bool {
	size := heldPagesBytes(pages)
	all.mu.Lock()
	fits := r.summary.Load() != nil && all.heldBytes+size <= memplan.HeldPages.Of(all.arena.Limit())
	if fits {
		r.heldPages.Store(new(bytes.Clone(pages)))
		all.bytes, all.heldBytes = all.bytes+size, all.heldBytes+size
	}
	all.mu.Unlock()
	if fits {
		all.arena.Reserve(size)
	}
	return fits
}

// heldPagesBytes includes the collector's share.
func heldPagesBytes(pages []byte) int64 { return 2 * int64(len(pages)) }

// HeldBytes returns the memory of the index and filter pages that are kept outside the cache.
func (all *Summaries) HeldBytes() int64 {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.heldBytes
}

// remove takes r's summary and pages, if it has them.
func (all *Summaries) remove(r *Reader) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.take(r)
}

func (all *Summaries) take(r *Reader) {
	s := r.summary.Swap(nil)
	if s == nil {
		return
	}
	all.loaded.Remove(r.place)
	size := s.heapBytes() + all.chunks.remove(*s)
	if pages := r.heldPages.Swap(nil); pages != nil {
		size += heldPagesBytes(*pages)
		all.heldBytes -= heldPagesBytes(*pages)
	}
	all.bytes -= size
	all.arena.Reserve(-size)
}
