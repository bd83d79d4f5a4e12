// Package arena is the memory budget. It hands out memory that lies outside the
// Go heap, where the collector would double it, and takes from the cache what
// memtables and buffers need.
package arena

import (
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/internal/memplan"
)

const (
	// MinChunkBytes leaves room in a chunk for a table's largest index page.
	MinChunkBytes = 64 << 10
	maxChunkBytes = 4 << 20
	// chunksPerArena keeps the waste of partly filled chunks near 1%.
	chunksPerArena = 1024
	hugePageBytes  = 2 << 20
)

// Arena is safe for concurrent use. Memory from it is not zeroed, and must never
// reach a user: it faults once it is freed.
type Arena struct {
	limit      int64
	chunkBytes int
	used       atomic.Int64 // handed out or reserved
	lent       atomic.Int64
	reclaim    func() bool
	recall     func() bool

	mu    sync.Mutex
	spare [][]byte // freed chunks, kept to save page faults
}

// New returns an arena of limit bytes.
func New(limit int64) *Arena {
	chunk := 1 << (bits.Len64(uint64(limit/chunksPerArena)|1) - 1)
	nothing := func() bool { return false }
	return &Arena{limit: limit, chunkBytes: min(max(chunk, MinChunkBytes), maxChunkBytes), reclaim: nothing, recall: nothing}
}

// OnPressure names, before first use, the function that frees some memory or
// reports that it has none left to free.
func (a *Arena) OnPressure(reclaim func() bool) { a.reclaim = reclaim }

// ChunkBytes is the size that is cheapest to allocate, a power of two.
func (a *Arena) ChunkBytes() int { return a.chunkBytes }

// Limit returns the budget.
func (a *Arena) Limit() int64 { return a.limit }

// WorthPooling reports whether buffers on the heap are small enough to keep for the next call.
func (a *Arena) WorthPooling(bytes int) bool {
	return int64(bytes) <= max(memplan.PooledBuffer.Of(a.limit), 1<<20)
}

// Room returns the bytes not in use, which may be negative.
func (a *Arena) Room() int64 { return a.limit - a.used.Load() }

// Alloc returns n bytes, first reclaiming what the budget requires. It goes over
// the budget rather than fail: callers bound their own demand.
func (a *Arena) Alloc(n int) []byte {
	a.MakeRoom(int64(n))
	return a.Borrow(n)
}

// Borrow returns n bytes without reclaiming, for callers that hold the cache's locks.
func (a *Arena) Borrow(n int) []byte {
	a.charge(int64(n))
	return a.take(n)
}

func (a *Arena) take(n int) []byte {
	a.mu.Lock()
	defer a.mu.Unlock()
	if n == a.chunkBytes && len(a.spare) > 0 {
		return a.popSpare()
	}
	a.trim()
	if slab := max(n, hugePageBytes); n == a.chunkBytes && a.idle() >= int64(slab) && a.limit-a.idle() > 2*hugePageBytes {
		a.addSlab(slab)
		return a.popSpare()
	}
	return mapMemory(n)
}

// addSlab maps spare chunks a huge page at a time: searching a memtable or the
// cache otherwise spends most of its time translating addresses.
func (a *Arena) addSlab(size int) {
	slab := mapAligned(size)
	adviseHuge(slab)
	for chunk := range slices.Chunk(slab, a.chunkBytes) {
		a.spare = append(a.spare, chunk)
	}
}

// Free takes back a whole slice from Alloc or Borrow.
func (a *Arena) Free(b []byte) {
	a.used.Add(-int64(cap(b)))
	a.giveBack(b)
}

func (a *Arena) giveBack(b []byte) {
	if cap(b) != a.chunkBytes {
		unmapMemory(b[:cap(b)])
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.spare = append(a.spare, b[:cap(b)])
	a.trim()
}

// Reserve charges n bytes held on the Go heap to the budget; a negative n returns them.
func (a *Arena) Reserve(n int64) {
	if n > 0 {
		a.MakeRoom(n)
	}
	a.charge(n)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.trim()
}

// Shrink returns all unused memory to the system.
func (a *Arena) Shrink() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for len(a.spare) > 0 {
		unmapMemory(a.popSpare())
	}
}

// MakeRoom reclaims memory until n bytes are free, or none is left to reclaim.
func (a *Arena) MakeRoom(n int64) {
	for a.Room() < n && a.reclaim() {
	}
}

// trim unmaps the spare chunks that the budget has no room for. It requires a.mu.
func (a *Arena) trim() {
	for len(a.spare) > 0 && int64((len(a.spare)-1)*a.chunkBytes) > a.idle() {
		unmapMemory(a.popSpare())
	}
}

func (a *Arena) popSpare() []byte {
	last := len(a.spare) - 1
	b := a.spare[last]
	a.spare[last], a.spare = nil, a.spare[:last]
	return b
}
