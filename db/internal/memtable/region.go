package memtable

import (
	"sync/atomic"

	"github.com/sluice/sluice/internal/arena"
)

// region is append-only memory in chunks from the arena.
type region struct {
	arena  *arena.Arena
	chunks atomic.Pointer[[][]byte]
	filled []int // bytes used in each chunk; for the writer only
}

// place is a position in a region.
type place struct{ chunk, offset uint32 }

func (r *region) alloc(n int) (place, []byte) {
	chunks := r.loaded()
	last := len(chunks) - 1
	if last < 0 || r.filled[last]+n > len(chunks[last]) {
		size := r.arena.ChunkBytes()
		if n > size/2 { // a shared chunk would be left half empty
			size = n
		}
		grown := append(chunks, r.arena.Alloc(size)) // readers never look past their own length
		r.chunks.Store(&grown)
		chunks, r.filled = grown, append(r.filled, 0)
		last++
	}
	offset := r.filled[last]
	r.filled[last] += n
	return place{uint32(last), uint32(offset)}, chunks[last][offset : offset+n]
}

func (r *region) loaded() [][]byte {
	if p := r.chunks.Load(); p != nil {
		return *p
	}
	return nil
}

func (r *region) free() {
	for _, c := range r.loaded() {
		r.arena.Free(c)
	}
	r.chunks.Store(nil)
}
