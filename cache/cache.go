package cache

import (
	"math/bits"
	"runtime"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/sluice/sluice/internal/arena"
	"github.com/sluice/sluice/internal/memplan"
)

const (
	minShardBytes = 32 << 20  // each shard leaves up to three segments partly empty
	maxShardBytes = 256 << 20 // a sweep holds a shard's lock for its whole length

	oddMixer = 0x9e3779b97f4a7c15 // multiplying by it spreads a number over the high bits
)

// Class is the kind of thing that an entry holds.
type Class uint8

// The classes. Index entries are pinned while they fill at most half of the cache. Reserved
// entries are kept even when memtables and merges want all the memory, up to memplan.ReservedPages.
const (
	Record Class = iota
	Block
	Index
	Reserved
	classes
)

// Admission says how much the caller expects of a new entry.
type Admission uint8

// The admissions. The first three name the queue that the entry joins.
const (
	Passing Admission = iota
	Probation
	Main
	// Written is for data just stored: it displaces only what nobody has read.
	Written
	// Hot is Main, with as many turns as use can earn.
	Hot
)

// Owner is a name space of keys.
type Owner uint32

// Cache is safe for concurrent use. It grows into whatever the arena has free.
type Cache struct {
	arena  *arena.Arena
	shards []shard
	owners atomic.Uint32
}

// New returns an empty cache that gives memory back whenever a needs it.
func New(a *arena.Arena) *Cache {
	n := max(1, min(int64(2*runtime.GOMAXPROCS(0)), a.Limit()/minShardBytes), a.Limit()/maxShardBytes)
	c := &Cache{arena: a, shards: make([]shard, n)}
	for i := range c.shards {
		c.shards[i].init(a, memplan.ReservedPages.Of(a.Limit())/n)
	}
	a.OnPressure(c.reclaim)
	return c
}

// NewOwner returns an unused name space.
func (c *Cache) NewOwner() Owner { return Owner(c.owners.Add(1)) }

// MaxEntryBytes bounds a key and its value together. Larger ones are not kept.
func (c *Cache) MaxEntryBytes() int { return c.arena.ChunkBytes()/2 - headerBytes }

// HasRoom reports whether memory is lying unused.
func (c *Cache) HasRoom() bool {
	return c.arena.Room() > int64(2*len(c.shards)*c.arena.ChunkBytes())
}

// Limit returns the size that the cache would have with all of the memory.
func (c *Cache) Limit() int64 { return c.arena.Limit() }

// View calls read, if it is not nil, with the cached value, which is valid only
// during the call. If used is set, the entry is kept for longer.
func (c *Cache) View(owner Owner, key []byte, used bool, read func(value []byte)) bool {
	s, hash := c.lock(owner, key)
	defer s.mu.Unlock()
	seg, e := s.find(hash, owner, key)
	if e == nil {
		return false
	}
	if used {
		e.use()
		seg.used = true
	}
	if read != nil {
		read(e.value())
	}
	return true
}

// Proven reports whether an entry has earned a place in Main.
func (c *Cache) Proven(owner Owner, key []byte) bool {
	s, hash := c.lock(owner, key)
	defer s.mu.Unlock()
	seg, e := s.find(hash, owner, key)
	return e != nil && seg.queue == Main
}

// Returning reports whether an entry left Probation unused a short while ago. Set asks
// this itself for a record; blocks are of use only together, so their caller decides for all.
func (c *Cache) Returning(owner Owner, key []byte) bool {
	s, hash := c.lock(owner, key)
	defer s.mu.Unlock()
	return s.ghosts.recall(hash, s.segmentCount.Load())
}

// Set stores a copy of value. It may decline, but never leaves an older value.
func (c *Cache) Set(owner Owner, key, value []byte, class Class, how Admission) {
	s, hash := c.lock(owner, key)
	defer s.mu.Unlock()
	s.set(hash, item{owner, key, nil, value, class}, how, c.MaxEntryBytes())
}

// Delete removes an entry.
func (c *Cache) Delete(owner Owner, key []byte) {
	s, hash := c.lock(owner, key)
	defer s.mu.Unlock()
	if seg, e := s.find(hash, owner, key); e != nil {
		s.remove(hash, seg, e)
	}
}

// Drop removes all of the owner's entries. It reads the whole cache.
func (c *Cache) Drop(owner Owner) { c.sweep(owner, func(_, _ []byte) bool { return true }) }

// sweep removes the owner's entries that match. It reads the whole cache.
func (c *Cache) sweep(owner Owner, match func(key, value []byte) bool) {
	for i := range c.shards {
		c.shards[i].sweep(owner, match)
	}
}

// Tidy closes the gaps that removed entries have left, if they are worth it.
func (c *Cache) Tidy() {
	for i := range c.shards {
		c.shards[i].tidy()
	}
}

// Bytes returns the size of the entries of a class. It takes no lock.
func (c *Cache) Bytes(class Class) (total int64) {
	for i := range c.shards {
		total += c.shards[i].live[class].Load()
	}
	return total
}

// Clear empties the cache and returns its memory to the arena.
func (c *Cache) Clear() {
	for i := range c.shards {
		c.shards[i].clear()
	}
}

func (c *Cache) lock(owner Owner, key []byte) (*shard, uint32) {
	hash := hashOf(owner, key)
	index, _ := bits.Mul64(hash, uint64(len(c.shards)))
	s := &c.shards[index]
	s.mu.Lock()
	return s, uint32(hash)
}

func hashOf(owner Owner, key []byte) uint64 {
	return xxhash.Sum64(key) + uint64(owner)*oddMixer
}

// reclaim takes one step of eviction in the largest shard.
func (c *Cache) reclaim() bool {
	largest := &c.shards[0]
	for i := range c.shards {
		if c.shards[i].segmentCount.Load() > largest.segmentCount.Load() {
			largest = &c.shards[i]
		}
	}
	largest.mu.Lock()
	defer largest.mu.Unlock()
	return largest.evict()
}
