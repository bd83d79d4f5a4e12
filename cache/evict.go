package cache

const (
	passingShare   = 100 // Passing may keep one part in this many when memory is short
	probationShare = 12  // and Probation one in this many
	tidyShare      = 40  // gaps are closed once they are one part in this many

	reservedSlackShare = 5
)

// evict gives one segment's entries their turn. That need not free the segment,
// but repeating it does. It returns false if the shard is empty, or holds only its reserve.
func (s *shard) evict() bool {
	victim := s.victim()
	if victim == nil {
		return false
	}
	queue, segments := victim.queue, int64(s.segmentCount.Load())
	if queue == Main { // or indexes alone could fill it, and its turn would never end
		segments = int64(s.queues[Main].Len())
	}
	pinning := segments > 2 && 2*(s.live[Index].Load()+s.live[Reserved].Load()) <= segments*int64(s.arena.ChunkBytes())
	// Reserved entries that pack badly could otherwise go round for ever.
	s.fruitless++
	reserving := s.live[Reserved].Load() <= s.reservedBytes && s.fruitless <= (maxUses+2)*int(s.segmentCount.Load())
	if queue == Probation {
		s.ghosts.tick(s.arena, s.index.count)
	}
	target := s.newest(Main)
	s.pack(victim, target, func(e entry) bool {
		switch {
		case queue != Passing && e.uses() > 0:
			e.spendUse()
			return true
		case queue == Probation:
			s.ghosts.remember(e.hash())
		}
		return pinning && e.class() == Index || (pinning || reserving) && e.class() == Reserved
	})
	if victim.element != nil { // it holds survivors, and is now Main's newest
		s.queues[queue].Remove(victim.element)
		victim.queue, victim.element = Main, s.queues[Main].PushBack(victim)
	}
	return true
}

func (s *shard) victim() *segment {
	count := int(s.segmentCount.Load())
	for _, q := range [...]struct {
		queue Admission
		keep  int
	}{{Passing, count/passingShare + 1}, {Probation, count/probationShare + 1}, {Main, s.reservedSegments()}, {Passing, 0}, {Probation, 0}} {
		if s.queues[q.queue].Len() > q.keep {
			return s.oldest(q.queue)
		}
	}
	return nil
}

// reservedSegments is enough for the Reserved entries, with slack so that freeing one does not take a turn of them all.
func (s *shard) reservedSegments() int {
	bytes := min(s.live[Reserved].Load(), s.reservedBytes)
	if bytes == 0 {
		return 0
	}
	return int((bytes+bytes/reservedSlackShare)/int64(s.arena.ChunkBytes())) + 1
}

// pack drops the entries of seg that keep refuses, and moves the rest to the end
// of target, which may be nil, or else to the front of seg. It frees seg if that empties it.
func (s *shard) pack(seg, target *segment, keep func(entry) bool) {
	rest := entry(seg.data)
	seg.data = seg.data[:0]
	for len(rest) > 0 {
		size := rest.size()
		e := rest[:size]
		rest = rest[size:]
		if !e.removed() && !keep(e) {
			s.remove(e.hash(), seg, e)
		}
		if e.removed() {
			s.removedBytes -= int64(size)
			continue
		}
		if target == nil || !target.fits(size) {
			target = seg
		}
		at := s.index.position(slot{e.hash(), s.address(seg, e)})
		moved := target.extend(size)
		copy(moved, e)
		s.index.slots[at].address = s.address(target, moved)
		target.used = target.used || seg.used && moved.class() != Index
	}
	if len(seg.data) == 0 {
		s.freeSegment(seg)
	}
}

// tidy packs every queue without changing its order, taking the lock for one segment at a time.
func (s *shard) tidy() {
	s.mu.Lock()
	var segments []*segment
	if s.removedBytes*tidyShare > int64(s.segmentCount.Load())*int64(s.arena.ChunkBytes()) {
		for queue := range s.queues {
			for e := s.queues[queue].Front(); e != nil; e = e.Next() {
				segments = append(segments, segmentOf(e))
			}
		}
	}
	s.mu.Unlock()
	for _, seg := range segments {
		s.mu.Lock()
		if seg.element != nil {
			s.pack(seg, segmentOf(seg.element.Prev()), func(entry) bool { return true })
		}
		s.mu.Unlock()
	}
}
