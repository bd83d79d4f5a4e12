package memtable

import (
	"bytes"
	"math/bits"
	"math/rand/v2"
	"sync"
	"sync/atomic"
)

const (
	levelBits = 2  // a quarter of each level reaches the next
	maxHeight = 12 // enough for 16 million keys
)

// skiplist orders the keys for scans. Linking a key costs more than all the rest of a
// write, so new keys wait in a chain, through their lowest link, until a scan needs them.
type skiplist struct {
	*nodes
	head    node
	height  atomic.Int32
	waiting atomic.Uint32
	linking sync.Mutex
}

func (s *skiplist) init(n *nodes) {
	s.nodes, s.head = n, make(node, keyOffset+maxHeight*wordBytes)
}

func randomHeight() int { return min(1+bits.TrailingZeros32(rand.Uint32())/levelBits, maxHeight) }

func (s *skiplist) enqueue(a address, n node) {
	for {
		first := s.waiting.Load()
		if n.link(0).Store(first); s.waiting.CompareAndSwap(first, a) {
			return
		}
	}
}

// catchUp links the keys that are waiting.
func (s *skiplist) catchUp() {
	s.linking.Lock()
	defer s.linking.Unlock()
	first, count := s.waiting.Swap(0), 0
	for a := first; a != 0; a = s.node(a).link(0).Load() {
		count++
	}
	if count < minRadixItems {
		for first != 0 {
			a := first
			first = s.node(a).link(0).Load()
			s.insert(a)
		}
		return
	}
	memory, items := s.newItems(count) // in order, each search finds the last one's path in the processor's cache
	defer s.arena.Free(memory)
	for a := first; a != 0; a = s.node(a).link(0).Load() {
		items = append(items, item{address: a})
	}
	s.sort(items, items[count:cap(items)])
	for _, it := range items {
		s.insert(it.address)
	}
}

func (s *skiplist) insert(a address) {
	n := s.node(a)
	if int32(n.height()) > s.height.Load() {
		s.height.Store(int32(n.height()))
	}
	var before [maxHeight]node
	s.seek(n.key(), &before)
	for level := range n.height() { // from the bottom, so that a reader never falls off a level
		n.link(level).Store(before[level].link(level).Load())
		before[level].link(level).Store(a)
	}
}

// seek returns the first node at or after key, and fills before, if it is not nil,
// with the last earlier node at each level in use.
func (s *skiplist) seek(key []byte, before *[maxHeight]node) node {
	n, stop := s.head, address(0)
	for level := int(s.height.Load()) - 1; level >= 0; level-- {
		a := n.link(level).Load()
		for a != 0 && a != stop {
			next := s.node(a)
			if bytes.Compare(next.key(), key) >= 0 {
				break
			}
			n, a = next, next.link(level).Load()
		}
		stop = a
		if before != nil {
			before[level] = n
		}
	}
	return s.node(stop)
}

func (s *skiplist) next(n node) node { return s.nextAt(n, 0) }

func (s *skiplist) nextAt(n node, level int) node { return s.node(n.link(level).Load()) }

// previous returns the last node before key, or nil.
func (s *skiplist) previous(key []byte) node {
	before := [maxHeight]node{s.head}
	s.seek(key, &before)
	return s.unlessHead(before[0])
}

func (s *skiplist) last() node {
	n := s.head
	for level := int(s.height.Load()) - 1; level >= 0; level-- {
		for next := s.node(n.link(level).Load()); next != nil; next = s.node(n.link(level).Load()) {
			n = next
		}
	}
	return s.unlessHead(n)
}

func (s *skiplist) unlessHead(n node) node {
	if &n[0] == &s.head[0] {
		return nil
	}
	return n
}
