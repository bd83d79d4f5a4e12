package cache

import (
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/internal/arena"
)

// loans holds blocks in memory that the arena has lent, and gives back the oldest first.
type loans struct {
	arena *arena.Arena
	count atomic.Int32 // of chunks

	mu     sync.RWMutex
	blocks map[uint64]Shared
	chunks []*chunk // oldest first
}

type chunk struct {
	arena *arena.Arena
	data  []byte // its length is the part in use
	keys  []uint64
	refs  atomic.Int32
}

// Shared is a block that its holder must not change, or hand to a user. It is valid until Release.
type Shared struct {
	Bytes []byte // nil for none
	chunk *chunk // nil on the heap
}

// Release empties s.
func (s *Shared) Release() {
	if s.chunk != nil {
		s.chunk.unref()
	}
	*s = Shared{}
}

func (c *chunk) unref() {
	if c.refs.Add(-1) == 0 {
		c.arena.Repay(c.data)
	}
}

func (l *loans) any() bool { return l.count.Load() > 0 }

func (l *loans) get(key uint64) Shared {
	if !l.any() {
		return Shared{}
	}
	l.mu.RLock()
	defer l.mu.RUnlock()
	s := l.blocks[key]
	if s.chunk != nil {
		s.chunk.refs.Add(1)
	}
	return s
}

// add copies a block, in place of older ones if need be. It reports false if there is no memory to be had.
func (l *loans) add(key uint64, block []byte) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.blocks[key].chunk != nil {
		return true
	}
	c := l.chunkFor(len(block))
	if c == nil {
		return false
	}
	if l.blocks == nil {
		l.blocks = map[uint64]Shared{}
	}
	c.data, c.keys = append(c.data, block...), append(c.keys, key)
	l.blocks[key] = Shared{c.data[len(c.data)-len(block):], c}
	return true
}

// chunkFor requires mu.
func (l *loans) chunkFor(n int) *chunk {
	if last := len(l.chunks) - 1; last >= 0 && cap(l.chunks[last].data)-len(l.chunks[last].data) >= n {
		return l.chunks[last]
	}
	for {
		if data := l.arena.Lend(max(n, l.arena.ChunkBytes())); data != nil {
			c := &chunk{arena: l.arena, data: data[:0]}
			c.refs.Store(1)
			l.chunks = append(l.chunks, c)
			l.count.Add(1)
			return c
		}
		if !l.dropOldest() {
			return nil
		}
	}
}

// dropOldest requires mu. It reports false if there is no chunk.
func (l *loans) dropOldest() bool {
	if len(l.chunks) == 0 {
		return false
	}
	c := l.chunks[0]
	l.chunks[0], l.chunks = nil, l.chunks[1:]
	for _, key := range c.keys {
		delete(l.blocks, key)
	}
	if l.count.Add(-1) == 0 {
		l.blocks = nil // a map never shrinks
	}
	c.unref()
	return true
}

func (l *loans) recall() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.dropOldest()
}
