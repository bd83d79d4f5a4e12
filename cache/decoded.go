package cache

import (
	"bytes"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/dgraph-io/ristretto/v2"

	"github.com/sluice/sluice/internal/arena"
)

const (
	decodedShare = 64 // of the memory; the collector takes as much again
	offerOdds    = 8

	// These size ristretto's frequency sketch as its manual advises.
	countersPerBlock  = 10
	typicalBlockBytes = 16 << 10
)

// Decoded holds decompressed blocks, to save processor time rather than I/O.
// Blocks never change, so it does not matter that ristretto may drop or delay a Set.
// It takes its memory only once a block is offered.
type Decoded struct {
	arena  *arena.Arena
	mu     sync.Mutex
	blocks atomic.Pointer[ristretto.Cache[uint64, []byte]]
}

// NewDecoded returns an empty cache.
func NewDecoded(a *arena.Arena) *Decoded { return &Decoded{arena: a} }

// Get returns a block, which the caller must not change, or nil.
func (d *Decoded) Get(owner Owner, offset uint32) []byte {
	block, _ := d.blocks.Load().Get(uint64(owner)<<32 | uint64(offset)) // a nil cache misses
	return block
}

// Offer copies a block into the cache now and then, so that blocks in steady use
// get there soon, while the rest seldom cost an allocation.
func (d *Decoded) Offer(owner Owner, offset uint32, block []byte) {
	if rand.Uint32()%offerOdds == 0 && int64(len(block)) < d.limit() {
		d.started().Set(uint64(owner)<<32|uint64(offset), bytes.Clone(block), int64(len(block)))
	}
}

func (d *Decoded) limit() int64 { return d.arena.Limit() / decodedShare }

func (d *Decoded) started() *ristretto.Cache[uint64, []byte] {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.blocks.Load() == nil {
		blocks, _ := ristretto.NewCache(&ristretto.Config[uint64, []byte]{ // it refuses only sizes of 0
			NumCounters: countersPerBlock * (d.limit()/typicalBlockBytes + 1),
			MaxCost:     d.limit(),
			BufferItems: 64,
		})
		d.arena.Reserve(2 * d.limit())
		d.blocks.Store(blocks)
	}
	return d.blocks.Load()
}

// Clear frees the memory and stops the goroutines. Nothing may be using the cache meanwhile.
func (d *Decoded) Clear() {
	if blocks := d.blocks.Swap(nil); blocks != nil {
		blocks.Close()
		d.arena.Reserve(-2 * d.limit())
	}
}
