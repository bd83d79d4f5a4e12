package cache

import (
	"bytes"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/dgraph-io/ristretto/v2"

	"github.com/sluice/sluice/internal/arena"
	"github.com/sluice/sluice/internal/memplan"
)

const (
	// When a block must displace another, it is wanted once in this many times. Those in
	// steady use get in soon, and the rest seldom cost anything.
	offerOdds = 8
	// cheapOfferOdds is for a block that costs more to add than one use of it saves.
	cheapOfferOdds = 32

	// displaceOdds is for one that takes memory from the stored cache.
	displaceOdds = 4

	// These size ristretto's frequency sketch as its manual advises.
	countersPerBlock  = 10
	typicalBlockBytes = 16 << 10

	// No block expires, and ristretto's sweep for those that do would wake an idle store. It cannot be turned off.
	neverInSeconds = 100 * 365 * 24 * 60 * 60
)

// Decoded holds decompressed blocks, to save processor time rather than I/O. It fills
// the memory that nothing else wants, and when there is none, keeps the hottest few in
// ristretto. Blocks never change, so it does not matter that a Set may be dropped or delayed.
type Decoded struct {
	arena *arena.Arena
	loans loans

	starting sync.Mutex
	hottest  atomic.Pointer[ristretto.Cache[uint64, []byte]] // nil, which misses, until it is needed
}

// NewDecoded returns an empty cache.
func NewDecoded(a *arena.Arena) *Decoded {
	d := &Decoded{arena: a, loans: loans{arena: a}}
	a.OnRecall(d.loans.recall)
	return d
}

func decodedKey(owner Owner, offset uint32) uint64 { return uint64(owner)<<32 | uint64(offset) }

// Get returns a block, or none.
func (d *Decoded) Get(owner Owner, offset uint32) Shared {
	s := d.loans.get(decodedKey(owner, offset))
	if s.Bytes == nil {
		s.Bytes, _ = d.hottest.Load().Get(decodedKey(owner, offset))
	}
	return s
}

// Roomy reports whether there is memory to spare for blocks.
func (d *Decoded) Roomy() bool { return d.loans.any() || d.arena.CanLend(d.arena.ChunkBytes()) }

// Wants reports whether to Add a block that has been used again. Unless it is
// costly to decode, it is worth only memory that is spare.
func (d *Decoded) Wants(costly bool) bool {
	switch {
	case d.arena.CanLend(d.arena.ChunkBytes()):
		return true
	case costly:
		return rand.Uint32()%offerOdds == 0
	default:
		return d.loans.any() && rand.Uint32()%cheapOfferOdds == 0
	}
}

// WantsInPlaceOf is Wants for a block of a store that the page cache holds whole. What stored has of
// such a store saves only a system call, so most of it may give way to blocks that save decoding.
func (d *Decoded) WantsInPlaceOf(stored *Cache, costly bool) bool {
	mayDisplace := stored.Bytes(Record)+stored.Bytes(Block) > memplan.BesideDecoded.Of(d.arena.Limit())
	if !mayDisplace {
		return d.Wants(costly)
	}
	return rand.Uint32()%displaceOdds == 0 && d.arena.FreeToLend(d.arena.ChunkBytes())
}

// MaxBlockBytes bounds what Add takes.
func (d *Decoded) MaxBlockBytes() int { return int(memplan.DecodedBlock.Of(d.arena.Limit())) }

// Add stores a copy of a block. It may decline.
func (d *Decoded) Add(owner Owner, offset uint32, block []byte) {
	if key := decodedKey(owner, offset); !d.loans.add(key, block) && int64(len(block)) < d.hottestBytes() {
		d.start().Set(key, bytes.Clone(block), int64(len(block)))
	}
}

func (d *Decoded) hottestBytes() int64 { return memplan.HottestBlocks.Of(d.arena.Limit()) }

func (d *Decoded) start() *ristretto.Cache[uint64, []byte] {
	d.starting.Lock()
	defer d.starting.Unlock()
	if d.hottest.Load() == nil {
		blocks, _ := ristretto.NewCache(&ristretto.Config[uint64, []byte]{ // it refuses only sizes of 0
			NumCounters: countersPerBlock * (d.hottestBytes()/typicalBlockBytes + 1),
			MaxCost:     d.hottestBytes(),
			BufferItems: 64,

			TtlTickerDurationInSec: neverInSeconds,
		})
		d.arena.Reserve(2 * d.hottestBytes())
		d.hottest.Store(blocks)
	}
	return d.hottest.Load()
}

// Clear frees the memory and stops the goroutines. Nothing may be using the cache meanwhile.
func (d *Decoded) Clear() {
	for d.loans.recall() {
	}
	if blocks := d.hottest.Swap(nil); blocks != nil {
		blocks.Close()
		d.arena.Reserve(-2 * d.hottestBytes())
	}
}
