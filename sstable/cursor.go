package sstable

import (
	"cmp"
	"context"

	"github.com/sluice/sluice/cache"
	"github.com/sluice/sluice/internal/keys"
)

// listAheadBytes is how far ahead a cursor lists blocks that it expects to be in memory.
const listAheadBytes = 32 << 10

// Cursor is a keys.Cursor over one table at a time. It may yield entries beyond
// its Plan's bounds, but reads no block that lies wholly outside them.
type Cursor struct {
	fetcher
	dir   keys.Direction
	block Block
	i, n  int // the current entry, and how many the block has
	err   error

	loaded bool // block is decoded, so a seek within it costs only a search

	upcoming []Block // from the index
	taken    int     // of those

	// The block is in flat if it is cached so, and otherwise in entries.
	flat    cache.Shared
	current keys.Entry
	entries
	expanded, flattened []byte
}

// Reset readies c for a new scan, and keeps its memory.
func (c *Cursor) Reset(ctx context.Context, plan Plan) {
	c.Close()
	plan.ReadBytes = cmp.Or(plan.ReadBytes, maxReadBytes)
	c.ctx, c.plan, c.err = ctx, plan, nil
	c.Restart()
}

// Close ends any read in flight, and releases the buffers.
func (c *Cursor) Close() {
	c.close()
	c.flat.Release()
	clear(c.list)
	c.list, c.loaded = c.list[:0], false
}

// Open turns c to a table. Its reads stay as large as they have grown.
func (c *Cursor) Open(r *Reader) {
	if c.reader != r {
		c.outline, c.loaded = outline{reader: r}, false
	}
}

// Prepare starts the read that Seek will need, if any, so that several cursors wait together.
func (c *Cursor) Prepare(key []byte, dir keys.Direction) {
	b, err := c.locate(key, dir)
	if err != nil || c.has(b) { // Seek will meet the error again
		return
	}
	if !c.holdCached(b, dir, b.entries) {
		c.startAhead(b.position, dir, b.entries)
	}
}

// has reports whether c can get b without a system call.
func (c *Cursor) has(b Block) bool {
	return c.loaded && b == c.block || c.held.holds(c.reader, b) || c.reader.inMemory(b)
}

// Seek implements keys.Cursor.
func (c *Cursor) Seek(key []byte, dir keys.Direction) *keys.Entry {
	c.dir, c.upcoming, c.taken = dir, c.upcoming[:0], 0
	var b Block
	if b, c.err = c.locate(key, dir); c.err != nil || !c.load(b, b.entries) {
		return nil
	}
	if c.flat.Bytes != nil {
		c.i = flatBlock(c.flat.Bytes).search(key)
	} else {
		c.i = c.search(key)
	}
	if dir == keys.Forward {
		c.i--
	} else if len(key) == 0 {
		c.i = c.n
	}
	return c.Step()
}

func (c *Cursor) locate(key []byte, dir keys.Direction) (Block, error) {
	sections, err := c.sections(c.ctx)
	if err != nil {
		return Block{}, err
	}
	if dir == keys.Backward && len(key) == 0 {
		key = c.reader.meta.Span.End
	}
	return c.reader.blockFor(c.ctx, sections, sections.search(key), key)
}

// Step implements keys.Cursor.
func (c *Cursor) Step() *keys.Entry {
	if c.dir == keys.Forward {
		c.i++
	} else {
		c.i--
	}
	if (c.i < 0 || c.i >= c.n) && !c.nextBlock() {
		return nil
	}
	c.wanted--
	if c.flat.Bytes == nil {
		return &c.list[c.i]
	}
	flatBlock(c.flat.Bytes).read(c.i, &c.current)
	return &c.current
}

func (c *Cursor) nextBlock() bool {
	if c.taken == len(c.upcoming) && !c.listUpcoming() {
		return false
	}
	next := c.upcoming[c.taken]
	c.taken++
	if !c.load(next, 0) {
		return false
	}
	if c.flat.Bytes != nil {
		flatBlock(c.flat.Bytes).touch()
	}
	c.i = 0
	if c.dir == keys.Backward {
		c.i = c.n - 1
	}
	return true
}

// listUpcoming asks the index for the blocks after the current one, and reports whether there are any.
func (c *Cursor) listUpcoming() bool {
	var want reach
	if c.flat.Bytes != nil { // then asking the index costs as much as a block does
		want = reach{bytes: listAheadBytes, maxBytes: listAheadBytes}
	}
	c.taken = 0
	c.upcoming, c.err = c.following(c.ctx, c.upcoming[:0], c.block.after(c.dir), c.dir, c.plan.Bounds, want)
	return c.err == nil && len(c.upcoming) > 0
}

// Err implements keys.Cursor.
func (c *Cursor) Err() error { return c.err }

// Bytes returns the memory that c keeps between uses.
func (c *Cursor) Bytes() int { return cap(c.stored) + cap(c.expanded) + cap(c.flattened) }

// Hot reports whether readers had made the current block worth caching.
func (c *Cursor) Hot() bool { return c.hot }

// load decodes b, of whose entries the caller may pass over as many as skip.
func (c *Cursor) load(b Block, skip int) bool {
	if c.loaded && b == c.block {
		return true
	}
	c.block = b
	c.loaded = c.decodeBlock(b, skip)
	return c.loaded
}

func (c *Cursor) decodeBlock(b Block, skip int) bool {
	c.flat.Release()
	if !c.plan.Bulk && c.useFlat(b) {
		c.countHit(b)
		return true
	}
	r := c.reader
	stored, cached, err := c.fetch(b, c.dir, skip)
	var block []byte
	if err == nil {
		block, err = r.expand(b, stored, &c.expanded)
	}
	if err == nil && !c.decode(block, r.meta.SeqBase) {
		err = r.damage(b.extent, "malformed block")
	}
	c.n, c.err = len(c.list), err
	if err == nil && cached && c.wantsFlat(stored) {
		r.keepFlat(b, c.list, &c.flattened)
		c.useFlat(b) // or its values would be unpacked again
	}
	return err == nil
}

// wantsFlat reports whether to cache flat a block that has come from memory or the page cache.
func (c *Cursor) wantsFlat(stored []byte) bool {
	source := c.reader.source
	costly := kindOf(stored) != keys.Raw && c.short()
	if c.short() && c.reader.file.FitsPageCache() {
		return source.decoded.WantsInPlaceOf(source.cache, costly)
	}
	return source.decoded.Wants(costly)
}

// useFlat reports whether b is cached flat, and if so turns c to that copy.
func (c *Cursor) useFlat(b Block) bool {
	c.flat = c.reader.flat(b)
	if c.flat.Bytes == nil {
		return false
	}
	c.n = flatBlock(c.flat.Bytes).count()
	return true
}

func (p position) after(dir keys.Direction) position {
	if dir == keys.Backward {
		return position{p.section, p.block - 1}
	}
	return position{p.section, p.block + 1}
}
