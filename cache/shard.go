package cache

import (
	"bytes"
	"container/list"
	"math"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/internal/arena"
)

// maxEvictionsPerSet bounds the time that one Set holds a shard's lock.
const maxEvictionsPerSet = 3

// shard is an independent part of a Cache. Its methods require mu unless they take it.
type shard struct {
	mu         sync.Mutex
	arena      *arena.Arena
	offsetBits int // an address is a segment's id, and an offset in units of entryAlign

	index    index
	ghosts   ghosts
	segments []*segment // by id, from 1
	freeIDs  []uint32
	queues   [Main + 1]list.List // of *segment, oldest first

	segmentCount atomic.Int32
	live         [classes]atomic.Int64 // may be read without mu
	removedBytes int64                 // still taking room in segments

	reservedBytes int64 // the most that Reserved entries may keep
	fruitless     int   // evictions since one freed a segment
}

type segment struct {
	id      uint32
	data    []byte // its length is the part in use
	queue   Admission
	element *list.Element // nil once the segment is freed
	used    bool          // an entry in it has been read
}

func (s *shard) init(a *arena.Arena, reservedBytes int64) {
	s.arena, s.index.arena, s.reservedBytes = a, a, reservedBytes
	s.offsetBits = bits.TrailingZeros(uint(a.ChunkBytes() / entryAlign))
	s.segments = []*segment{nil}
}

func (s *shard) address(seg *segment, e entry) uint32 {
	return seg.id<<s.offsetBits | uint32(cap(seg.data)-cap(e))/entryAlign
}

func (s *shard) find(hash uint32, owner Owner, key []byte) (*segment, entry) {
	x := &s.index
	if x.count == 0 {
		return nil, nil
	}
	for i := x.home(hash); x.slots[i].address != 0; i = x.next(i) {
		if at := x.slots[i]; at.hash == hash {
			seg := s.segments[at.address>>s.offsetBits]
			e := entry(seg.data[at.address&(1<<s.offsetBits-1)*entryAlign:])
			if e.owner() == owner && bytes.Equal(e.key(), key) {
				return seg, e
			}
		}
	}
	return nil, nil
}

func (s *shard) set(hash uint32, it item, how Admission, maxBytes int) {
	var uses byte
	if how == Hot {
		how, uses = Main, maxUses
	}
	if seg, old := s.find(hash, it.owner, it.key); old != nil {
		promotes := how == Written || how > seg.queue
		if !promotes && it.prefix == nil && bytes.Equal(old.value(), it.rest) {
			return
		}
		uses = max(uses, old.uses())
		if seg.queue == Main && (uses > 0 || how != Written) {
			how = Main
		}
		s.remove(hash, seg, old)
	}
	if it.contentBytes() > maxBytes || len(it.key) > math.MaxUint16 {
		return
	}
	queue := s.admit(hash, it.class, how)
	size := alignedSize(it.contentBytes())
	seg := s.segmentFor(queue, size, it.class)
	if seg == nil {
		return
	}
	e := seg.extend(size)
	e.write(&it, uses)
	s.index.insert(slot{hash, s.address(seg, e)})
	s.live[it.class].Add(int64(size))
}

// admit chooses the queue for a new entry.
func (s *shard) admit(hash uint32, class Class, how Admission) Admission {
	if how == Written {
		if oldest := s.oldest(Main); oldest == nil || !oldest.used || s.hasRoom() {
			return Main
		}
		how = Probation
	}
	if how == Probation && class == Record && s.ghosts.recall(hash, s.segmentCount.Load()) {
		return Main
	}
	return how
}

func (s *shard) hasRoom() bool { return s.arena.Room() >= int64(s.arena.ChunkBytes()) }

// segmentFor returns the queue's newest segment, with size bytes free. It
// returns nil if that takes too much work, for a class that is not worth it.
func (s *shard) segmentFor(queue Admission, size int, class Class) *segment {
	insist := class == Index || class == Reserved
	for evictions := 0; ; evictions++ {
		if seg := s.newest(queue); seg != nil && seg.fits(size) {
			return seg
		}
		if s.hasRoom() {
			return s.addSegment(queue)
		}
		if evictions == maxEvictionsPerSet && !insist {
			return nil
		}
		if s.evict() {
			continue
		}
		if class == Reserved && s.live[Reserved].Load()+int64(size) <= s.reservedBytes {
			return s.addSegment(queue)
		}
		return nil
	}
}

func (s *shard) remove(hash uint32, seg *segment, e entry) {
	s.index.delete(slot{hash, s.address(seg, e)})
	s.live[e.class()].Add(-int64(e.size()))
	s.removedBytes += int64(e.size())
	e.markRemoved()
}

func (s *shard) sweep(owner Owner, match func(key, value []byte) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, seg := range s.segments {
		if seg == nil {
			continue
		}
		for e := entry(seg.data); len(e) > 0; e = e[e.size():] {
			if e.owner() == owner && !e.removed() && match(e.key(), e.value()) {
				s.remove(e.hash(), seg, e)
			}
		}
	}
}

func (s *shard) clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, seg := range s.segments {
		if seg != nil {
			s.freeSegment(seg)
		}
	}
	s.index.free()
	s.ghosts.free(s.arena)
	for class := range s.live {
		s.live[class].Store(0)
	}
	s.removedBytes = 0
}

func (s *shard) addSegment(queue Admission) *segment {
	seg := &segment{data: s.arena.Borrow(s.arena.ChunkBytes())[:0], queue: queue}
	if last := len(s.freeIDs) - 1; last >= 0 {
		seg.id, s.freeIDs = s.freeIDs[last], s.freeIDs[:last]
	} else {
		seg.id, s.segments = uint32(len(s.segments)), append(s.segments, nil)
	}
	s.segments[seg.id] = seg
	seg.element = s.queues[queue].PushBack(seg)
	s.segmentCount.Add(1)
	return seg
}

func (s *shard) freeSegment(seg *segment) {
	s.queues[seg.queue].Remove(seg.element)
	s.arena.Free(seg.data)
	s.segments[seg.id], s.freeIDs = nil, append(s.freeIDs, seg.id)
	seg.element, seg.data = nil, nil
	s.segmentCount.Add(-1)
	s.fruitless = 0
}

func (s *shard) oldest(queue Admission) *segment { return segmentOf(s.queues[queue].Front()) }
func (s *shard) newest(queue Admission) *segment { return segmentOf(s.queues[queue].Back()) }

func segmentOf(e *list.Element) *segment {
	if e == nil {
		return nil
	}
	return e.Value.(*segment)
}

func (seg *segment) fits(size int) bool { return len(seg.data)+size <= cap(seg.data) }

func (seg *segment) extend(size int) entry {
	seg.data = seg.data[:len(seg.data)+size]
	return seg.data[len(seg.data)-size:]
}
