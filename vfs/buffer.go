package vfs

import (
	"math/bits"
	"sync"
)

const (
	// maxPooledBytes keeps the buffer of one huge value from staying in memory.
	maxPooledBytes = 2 << 20

	// classBits is the precision of a size class: rounding a count of sectors up
	// to four significant bits wastes at most an eighth.
	classBits = 4
)

// bufferPools is indexed by a buffer's count of sectors.
var bufferPools [maxPooledBytes/SectorBytes + 1]sync.Pool

// Buffer is sector-aligned memory on the Go heap. One that is never released is
// simply collected.
type Buffer struct {
	Bytes []byte // its holder may reslice it

	memory   []byte
	released bool
}

// NewBuffer returns a buffer of n bytes, with capacity at least to the end of the
// last sector. It is not zeroed.
func NewBuffer(n int) *Buffer {
	size := max(AlignUp(n, SectorBytes), SectorBytes)
	var b *Buffer
	if size <= maxPooledBytes {
		sectors := sizeClass(size / SectorBytes)
		size = sectors * SectorBytes
		b, _ = bufferPools[sectors].Get().(*Buffer)
	}
	if b == nil {
		b = &Buffer{memory: alignedBytes(size)}
	}
	b.Bytes, b.released = b.memory[:n], false
	return b
}

// Release hands the memory back for reuse. On a nil Buffer it does nothing.
func (b *Buffer) Release() {
	if b == nil {
		return
	}
	if b.released {
		panic("vfs: Buffer released twice")
	}
	b.Bytes, b.released = nil, true
	if len(b.memory) <= maxPooledBytes {
		bufferPools[len(b.memory)/SectorBytes].Put(b)
	}
}

func sizeClass(sectors int) int {
	return AlignUp(sectors, 1<<max(0, bits.Len(uint(sectors))-classBits))
}

func alignedBytes(size int) []byte {
	// Go's allocator aligns whole sectors by itself, but does not promise to.
	if p := make([]byte, size); address(p)%SectorBytes == 0 {
		return p
	}
	p := make([]byte, size+SectorBytes)
	skip := int(-address(p) % SectorBytes)
	return p[skip : skip+size : skip+size]
}
