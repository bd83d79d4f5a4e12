package sstable

import (
	"context"

	"github.com/sluice/sluice/cache"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/vfs"
)

// window is neighbouring blocks, fetched by one read.
type window struct {
	reader *Reader
	extent
	buf  *vfs.Buffer
	from Tier
	err  error
}

func (w *window) fill(ctx context.Context, why Purpose) {
	w.buf, w.from, w.err = w.reader.read(ctx, w.extent, why)
}

// windowOver returns an empty window for blocks that are in either order.
func windowOver(r *Reader, blocks []Block) window {
	first, last := blocks[0], blocks[len(blocks)-1]
	return window{reader: r, extent: extent{min(first.start, last.start), max(first.end, last.end)}}
}

// tryFill is fill, if the page cache has the bytes at once.
func (w *window) tryFill() bool {
	w.buf, w.from = vfs.NewBuffer(w.size()), PageCache
	if w.reader.file.TryRead(w.buf.Bytes, w.start) {
		return true
	}
	w.release()
	return false
}

func (w *window) holds(r *Reader, b Block) bool {
	return w.reader == r && w.start <= b.start && b.end <= w.end
}

// block returns one of the window's blocks, checked.
func (w *window) block(ctx context.Context, b Block) ([]byte, error) {
	if w.err != nil {
		return nil, w.err
	}
	sealed := w.buf.Bytes[b.start-w.start : b.end-w.start]
	stored, damage := w.reader.unseal(b, sealed)
	if damage == nil {
		return stored, nil
	}
	suspect := b.extent
	if w.from == LocalDisk { // its other blocks are likely to be wrong too, and would each cost a read
		suspect = w.extent
	}
	again, err := w.reader.reread(ctx, suspect, damage)
	if err != nil {
		return nil, err
	}
	defer again.Release()
	copy(w.buf.Bytes[suspect.start-w.start:], again.Bytes)
	if suspect == w.extent {
		w.from = Volume
	}
	return w.reader.unseal(b, sealed)
}

// keep offers the store's cache the window's blocks, unless the page cache had them.
func (w *window) keep(blocks []Block, how cache.Admission) {
	if w.from != PageCache {
		w.reader.keepBlocks(blocks, w.buf.Bytes, w.start, how)
	}
}

func (w *window) release() {
	w.buf.Release()
	*w = window{}
}

// reach says how far a read should go: over at least this many entries and bytes,
// but no further than maxBytes unless its first block does.
type reach struct{ entries, bytes, maxBytes int }

// following appends the blocks from a position on, as far as reach and bounds
// allow. The position may lie one past either end of its section.
func (o *outline) following(ctx context.Context, blocks []Block, at position, dir keys.Direction, bounds keys.Span, want reach) ([]Block, error) {
	sections, err := o.sections(ctx)
	step := 1
	if dir == keys.Backward {
		step = -1
	}
	size, entries, done := 0, 0, false
	for ; err == nil && !done && at.section >= 0 && at.section < len(sections); at = (position{at.section + step, firstBlock(dir)}) {
		s := &sections[at.section]
		err = o.reader.viewIndex(ctx, s, func(b []byte) {
			page := indexPage(b)
			if at.block == lastBlock {
				at.block = page.count() - 1
			}
			for ; !done && at.block >= 0 && at.block < page.count(); at.block += step {
				next := page.block(s, at)
				tooLarge := size > 0 && size+next.size() > want.maxBytes
				if tooLarge || outside(page, s, at, dir, bounds) {
					done = true
					break
				}
				blocks, size, entries = append(blocks, next), size+next.size(), entries+next.entries
				enough := size >= want.bytes && entries >= want.entries
				done = enough || dir == keys.Forward && !page.endsBefore(s, at.block, bounds.End)
			}
		})
	}
	return blocks, err
}

// lastBlock stands for the last block of a section whose page has not been seen yet.
const lastBlock = -2

func firstBlock(dir keys.Direction) int {
	if dir == keys.Backward {
		return lastBlock
	}
	return 0
}

// outside reports whether a block, and so every later one in this direction, lies beyond bounds.
func outside(page indexPage, s *section, at position, dir keys.Direction, bounds keys.Span) bool {
	if dir == keys.Backward {
		return page.compare(s, at.block, bounds.Start) < 0
	}
	return at.block > 0 && !page.endsBefore(s, at.block-1, bounds.End)
}
