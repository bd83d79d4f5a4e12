package sstable

import (
	"encoding/binary"

	"github.com/sluice/sluice/cache"
	"github.com/sluice/sluice/internal/memplan"
	"github.com/sluice/sluice/internal/wire"
)

// The cache knows a page or block by its offset, and holds it without its
// checksum. A block too large for one entry takes several.
type cacheKey [4]byte

func pieceKey(offset int64) (key cacheKey) {
	binary.LittleEndian.PutUint32(key[:], uint32(offset))
	return key
}

func (r *Reader) pieceBytes() int64 { return int64(r.source.cache.MaxEntryBytes() - len(cacheKey{})) }

func (r *Reader) viewCached(at extent, used bool, view func([]byte)) bool {
	if page := r.heldPage(at); page != nil {
		view(page)
		return true
	}
	key := pieceKey(at.start)
	return r.source.cache.View(r.owner, key[:], used, view)
}

// inMemory reports whether the store's own caches have b, in either form.
func (r *Reader) inMemory(b Block) bool {
	flat := r.flat(b)
	defer flat.Release()
	return flat.Bytes != nil || r.cachedBlocks.Load() && r.viewCached(b.extent, false, nil)
}

// cachedBlock copies a stored block into *buf.
func (r *Reader) cachedBlock(b Block, used bool, buf *[]byte) bool {
	if !r.cachedBlocks.Load() {
		return false
	}
	*buf = (*buf)[:0]
	for at := b.extent; at.size() > wire.ChecksumBytes; at.start += r.pieceBytes() {
		if !r.viewCached(at, used, func(piece []byte) { *buf = append(*buf, piece...) }) {
			return false
		}
	}
	return true
}

func (r *Reader) keepBlock(b Block, stored []byte, how cache.Admission) {
	if int64(len(stored)) > memplan.StoredBlock.Of(r.source.cache.Limit()) {
		return
	}
	r.cachedBlocks.Store(true)
	for at := int64(0); at < int64(len(stored)); at += r.pieceBytes() {
		key := pieceKey(b.start + at)
		r.source.cache.Set(r.owner, key[:], stored[at:min(at+r.pieceBytes(), int64(len(stored)))], cache.Block, how)
	}
}

// keepWritten offers the cache a block of a table that is being written. It is hot if
// readers had been using the blocks that it replaces.
func (r *Reader) keepWritten(b Block, stored []byte, hot bool) {
	switch {
	case hot:
		r.keepBlock(b, stored, cache.Main)
	case r.fillsSpareRoom():
		r.keepBlock(b, stored, cache.Passing)
	}
}

// fillsSpareRoom reports whether to cache blocks that nobody has asked for. If the page
// cache will have them all, the room is better lent to decompressed blocks.
func (r *Reader) fillsSpareRoom() bool { return r.source.cache.HasRoom() && !r.file.FitsPageCache() }

// keepBlocks caches the sound blocks of a read that began at offset.
func (r *Reader) keepBlocks(blocks []Block, data []byte, offset int64, how cache.Admission) {
	if key := pieceKey(blocks[0].start); how == cache.Probation && r.source.cache.Returning(r.owner, key[:]) {
		how = cache.Main
	}
	for _, b := range blocks {
		if stored, err := r.unseal(b, data[b.start-offset:b.end-offset]); err == nil {
			r.keepBlock(b, stored, how)
		}
	}
}

func (r *Reader) proven(b Block) bool {
	key := pieceKey(b.start)
	return r.cachedBlocks.Load() && r.source.cache.Proven(r.owner, key[:])
}

func (r *Reader) forget(at extent) {
	for ; at.size() > wire.ChecksumBytes; at.start += r.pieceBytes() {
		key := pieceKey(at.start)
		r.source.cache.Delete(r.owner, key[:])
	}
}
