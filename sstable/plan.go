package sstable

import (
	"math"
	"sync/atomic"

	"github.com/sluice/sluice/internal/keys"
)

const (
	// shortScanBytes is how far a scan counts as short. Past it, a scan neither
	// fills the cache nor keeps anything there.
	shortScanBytes = 256 << 10
	// residentReadBytes brings a small run into memory in few operations.
	residentReadBytes = 128 << 10
	// shortRangeBytes costs about what two operations do, so reading it at once loses little.
	shortRangeBytes = 64 << 10
	// cachedReadBytes bounds a read of the page cache, so that the copy stays in the processor's cache.
	cachedReadBytes = 64 << 10
	readGrowth      = 4
)

// Plan tells a Cursor what is known of a scan, so that it can size its reads.
type Plan struct {
	Bounds    keys.Span
	Entries   int  // how many are expected from this cursor; 0 if unknown
	Resident  bool // every scan touches this small run: keep it in memory
	ReadBytes int  // the largest read; see ReadBytesFor
	Extra     bool // a merge would spare scans this run: count their reads in the table's ExtraReads
	Bulk      bool // a merge or a check: full-sized reads from the device, past the cache
	ReadAhead bool // once reads are full-sized, keep the next one in flight

	Progress *atomic.Int64 // if set, counts the bytes read
}

// ReadBytesFor returns the read size at which one buffer for each of n runs fits in
// memory bytes: a full request, unless memory is short. It never goes so low that
// operations would run out before bandwidth.
func ReadBytesFor(n int, memory int64) int {
	return int(min(max(memory/int64(max(n, 1)), freeReadBytes), maxReadBytes))
}

// MemoryFor returns what n cursors with this plan may take of the heap in a long scan, the
// collector's share included, up to limit. A block of tiny records is several times larger decoded.
func (p Plan) MemoryFor(n int, limit int64) int64 {
	const decodedBytes = 128 << 10
	buffers := 1
	if p.ReadAhead {
		buffers = 2
	}
	return min(2*int64(n)*int64(buffers*p.ReadBytes+decodedBytes), limit)
}

// planRead chooses the blocks for a read that starts at a position.
func (f *fetcher) planRead(blocks []Block, at position, dir keys.Direction, skip int) (window, []Block, error) {
	want := reach{entries: f.wanted + skip, bytes: f.nextBytes, maxBytes: f.plan.ReadBytes}
	if f.wanted <= 0 {
		want.bytes = max(want.bytes, f.passed)
	}
	bounds := f.plan.Bounds
	if f.plan.Resident && f.short() {
		at, want = f.around(blocks, at, dir)
		dir, bounds = keys.Forward, keys.Span{}
	} else if f.plan.Entries == 0 && f.nextBytes == 0 && f.endsSoon(blocks, at, dir) {
		want.bytes = shortRangeBytes
	}
	blocks, err := f.following(f.ctx, blocks, at, dir, bounds, want)
	if err != nil || len(blocks) == 0 {
		return window{}, nil, err
	}
	return windowOver(f.reader, blocks), blocks, nil
}

// around returns a forward read of the aligned part of the table that holds a position,
// so that reads from many places fill the cache without overlapping.
func (f *fetcher) around(scratch []Block, at position, dir keys.Direction) (position, reach) {
	blocks, _ := f.following(f.ctx, scratch, at, dir, keys.Span{}, reach{})
	if len(blocks) == 0 {
		return position{section: -1}, reach{}
	}
	b, size := blocks[0], min(residentReadBytes, f.plan.ReadBytes)
	back := b.size() + int(b.start%int64(size))
	blocks, _ = f.following(f.ctx, scratch, b.position, keys.Backward, keys.Span{}, reach{bytes: back, maxBytes: back})
	if len(blocks) == 0 {
		return b.position, reach{}
	}
	first := blocks[len(blocks)-1]
	return first.position, reach{bytes: max(size, int(b.end-first.start)), maxBytes: max(f.plan.ReadBytes, back)}
}

// endsSoon reports whether the rest of the range is short enough to read whole.
func (f *fetcher) endsSoon(scratch []Block, at position, dir keys.Direction) bool {
	blocks, _ := f.following(f.ctx, scratch, at, dir, f.plan.Bounds, reach{bytes: shortRangeBytes, maxBytes: math.MaxInt})
	size := 0
	for _, b := range blocks {
		size += b.size()
	}
	return size < shortRangeBytes
}
