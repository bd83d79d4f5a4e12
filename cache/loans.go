package cache

import (
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/internal/arena"
)

// loans holds blocks in spare memory that the arena has lent, and gives back the oldest first.
type loans struct {
	arena *arena.Arena
	count atomic.Int32 // of chunks

	mu     sync.Mutex // for changes; taken before a directory's
	chunks []*chunk   // oldest first

	directories [1 << directoryBits]directory
}

// directoryBits makes it rare for two readers to want one lock.
const directoryBits = 6

// directory finds the blocks whose keys hash to it.
type directory struct {
	mu     sync.Mutex
	blocks map[uint64]Shared
	_      [48]byte // so that no two share a cache line
}

func (l *loans) directory(key uint64) *directory {
	return &l.directories[key*oddMixer>>(64-directoryBits)]
}

func (d *directory) get(key uint64) Shared {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := d.blocks[key]
	if s.chunk != nil {
		s.chunk.refs.Add(1)
	}
	return s
}

func (d *directory) set(key uint64, s Shared) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.blocks == nil {
		d.blocks = map[uint64]Shared{}
	}
	d.blocks[key] = s
}

func (d *directory) delete(key uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.blocks, key)
	if len(d.blocks) == 0 {
		d.blocks = nil // a map never shrinks
	}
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
	return l.directory(key).get(key)
}

// add copies a block, in place of older ones if need be. It reports false if there is no memory to be had.
func (l *loans) add(key uint64, block []byte) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if old := l.get(key); old.chunk != nil {
		old.Release()
		return true
	}
	c := l.chunkFor(len(block))
	if c == nil {
		return false
	}
	c.data, c.keys = append(c.data, block...), append(c.keys, key)
	l.directory(key).set(key, Shared{c.data[len(c.data)-len(block):], c})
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
		l.directory(key).delete(key)
	}
	l.count.Add(-1)
	c.unref()
	return true
}

func (l *loans) recall() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.dropOldest()
}
