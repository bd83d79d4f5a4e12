package memtable

import (
	"github.com/sluice/sluice/internal/arena"
	"github.com/sluice/sluice/internal/batch"
)

// A region is nearly full once less than this part of a chunk is left.
const nearlyFullShare = 8

// FirstBytes returns the memory that the first write to a new memtable takes from a.
func FirstBytes(a *arena.Arena) int64 { return int64(2*a.ChunkBytes() + firstSlots*slotBytes) }

// NextBytes returns the memory that the next few small writes will take from the arena, which
// is usually none. Only the writer may call it.
func (m *Memtable) NextBytes() int64 {
	return int64(m.nodes.nextBytes() + m.journal.writes.nextBytes() + m.byKey.nextBytes())
}

// OwnBytes returns the memory that b may take from a beyond NextBytes, which is none for a small batch.
func OwnBytes(a *arena.Arena, b *batch.Batch) int64 {
	cost, chunk := Cost(b), int64(a.ChunkBytes())
	if cost < chunk/nearlyFullShare {
		return 0
	}
	return cost + chunk
}

func (r *region) nextBytes() int {
	chunks, size := r.loaded(), r.arena.ChunkBytes()
	if last := len(chunks) - 1; last >= 0 && len(chunks[last])-r.filled[last] >= size/nearlyFullShare {
		return 0
	}
	return size
}

func (h *hashTable) nextBytes() int {
	slots := len(*h.slots.Load())
	if 4*(h.count+slots/1024+1) <= 3*slots { // as in insert, a little early
		return 0
	}
	return 2 * slots * slotBytes
}
