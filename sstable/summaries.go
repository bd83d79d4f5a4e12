package sstable

import (
	"container/list"
	"sync"
)

// summaryShare of the memory is for summaries. It is large because no byte saves more reads.
const summaryShare = 3

// Summaries bounds the summaries that the tables of a pool keep. It is ready when zero.
type Summaries struct {
	mu     sync.Mutex
	loaded list.List // of *Reader, the next to be judged first
	bytes  int64
}

// add gives r its summary, and makes room by unloading tables that nobody has used for a while.
func (all *Summaries) add(r *Reader, s summary) {
	r.env.Arena.Reserve(s.heapBytes())
	all.mu.Lock()
	r.summary.Store(&s)
	r.place, all.bytes = all.loaded.PushBack(r), all.bytes+s.heapBytes()
	all.mu.Unlock()
	for victim := all.victim(r); victim != nil; victim = all.victim(r) {
		victim.unload()
	}
}

func (all *Summaries) victim(spared *Reader) *Reader {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.bytes <= spared.env.Arena.Limit()/summaryShare {
		return nil
	}
	for range 2 * all.loaded.Len() {
		r := all.loaded.Front().Value.(*Reader)
		if all.loaded.MoveToBack(r.place); r != spared && !r.used.Swap(false) {
			return r
		}
	}
	return nil
}

// remove takes r's summary, if it has one.
func (all *Summaries) remove(r *Reader) summary {
	all.mu.Lock()
	defer all.mu.Unlock()
	s := r.summary.Swap(nil)
	if s == nil {
		return nil
	}
	all.loaded.Remove(r.place)
	all.bytes -= s.heapBytes()
	r.env.Arena.Reserve(-s.heapBytes())
	return *s
}
