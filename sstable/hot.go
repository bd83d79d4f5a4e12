package sstable

import (
	"context"
	"encoding/binary"
	"sort"

	"github.com/sluice/sluice/cache"
	"github.com/sluice/sluice/internal/wire"
)

// CacheOwner returns the table's name space in the cache.
func (r *Reader) CacheOwner() cache.Owner { return r.owner }

// HotBlock copies into *buf the stored block that begins with the given entry of the
// cache. It returns false if the entry is a later piece, or if any part is not in memory.
func (r *Reader) HotBlock(e cache.HotEntry, buf *[]byte) (offset int64, ok bool) {
	sections := r.summary.Load()
	if sections == nil {
		return 0, false
	}
	offset = int64(binary.LittleEndian.Uint32(e.Key))
	i, ok := sections.holdingOffset(offset)
	if !ok {
		return 0, false
	}
	var b Block
	found := false
	r.viewCached((*sections)[i].index, false, func(page []byte) { b, found = indexPage(page).blockAt(*sections, i, offset) })
	return offset, found && r.cachedBlock(b, false, buf)
}

// RestoreBlock caches what HotBlock gave for this table in an earlier process. It
// reads the index page if need be, since blocks are found and freed by way of that.
func (r *Reader) RestoreBlock(ctx context.Context, offset int64, stored []byte) error {
	sections, err := r.sections(ctx)
	if err != nil {
		return err
	}
	i, ok := sections.holdingOffset(offset)
	if !ok {
		return nil
	}
	var b Block
	found := false
	err = r.viewIndex(ctx, &sections[i], func(page []byte) { b, found = indexPage(page).blockAt(sections, i, offset) })
	if found && len(stored) == b.size()-wire.ChecksumBytes {
		r.keepBlock(b, stored, cache.Probation)
	}
	return err
}

// holdingOffset returns the section whose blocks include the byte at offset.
func (s summary) holdingOffset(offset int64) (int, bool) {
	i := sort.Search(len(s), func(i int) bool { return s[i].data.end > offset })
	return i, i < len(s)
}

// blockAt returns the block of section i that starts at offset.
func (p indexPage) blockAt(sections summary, i int, offset int64) (Block, bool) {
	n := sort.Search(p.count(), func(n int) bool { return p.block(&sections[i], position{i, n}).start >= offset })
	if n == p.count() {
		return Block{}, false
	}
	b := p.block(&sections[i], position{i, n})
	return b, b.start == offset
}
