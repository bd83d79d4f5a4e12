package sstable

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/sluice/sluice/cache"
	"github.com/sluice/sluice/cache/local"
	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/striped"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/vfs"
)

// Tier is a place where a block may be found.
type Tier int

// The tiers, in the order in which they are asked.
const (
	Memory    Tier = iota // the store's own caches
	PageCache             // the kernel's
	LocalDisk
	Volume
	tiers
)

// Source gets the tables of one store their blocks, each from the nearest tier that has it.
type Source struct {
	cache     *cache.Cache
	decoded   *cache.Decoded
	summaries *Summaries
	codec     *codec.Codec
	local     *local.Client // nil without a local disk

	reads      [tiers]striped.Counter
	pagesBytes atomic.Int64 // of all the store's tables
	ExtraReads atomic.Int64 // the reads of the volume that a merge would have saved
}

// NewSource returns a source that keeps blocks in the given caches, which stores may share.
func NewSource(stored *cache.Cache, decoded *cache.Decoded, summaries *Summaries) *Source {
	return &Source{cache: stored, decoded: decoded, summaries: summaries}
}

// UseCodec must be called before any table is read or written.
func (s *Source) UseCodec(c *codec.Codec) { s.codec = c }

// Reads counts the reads of data blocks that a tier has served to Gets and scans.
func (s *Source) Reads(t Tier) int64 { return s.reads[t].Load() }

// nearby returns a stored block, in *buf, if a tier has it without any wait. If used is
// set, the store's cache keeps it for longer.
//
// A block from the page cache is not copied to the store's cache, where it would save
// little and displace records and decompressed blocks, which save more.
func (r *Reader) nearby(b Block, used bool, buf *[]byte) (stored []byte, from Tier, ok bool) {
	if r.cachedBlock(b, used, buf) {
		return *buf, Memory, true
	}
	if b.size() > maxReadBytes { // *buf outlives the call, and should stay small
		return nil, 0, false
	}
	*buf = slices.Grow((*buf)[:0], b.size())[:b.size()]
	if !r.file.TryRead(*buf, b.start) {
		return nil, 0, false
	}
	stored, ok = wire.Unseal(*buf, r.meta.salt(b.start))
	return stored, PageCache, ok
}

// read returns an extent from the nearest tier, beyond the store's own memory, that has
// all of it. The bytes are unchecked: whoever finds them damaged calls reread.
func (r *Reader) read(ctx context.Context, at extent, why Purpose) (*vfs.Buffer, Tier, error) {
	if err := ctx.Err(); err != nil {
		return nil, Volume, err
	}
	buf, err := r.file.ReadCached(ctx, at.start, at.size(), why)
	if buf != nil {
		return buf, PageCache, nil
	}
	if err == nil {
		if buf = r.readLocal(ctx, at, why); buf != nil {
			return buf, LocalDisk, nil
		}
		buf, err = r.file.Fetch(ctx, at.start, at.size(), why)
	}
	return buf, Volume, asDamage(err, r.file, at)
}

// reread follows a read whose bytes had the given damage. If a cache may be to blame,
// it drops them there and reads the device. Otherwise it returns the damage.
func (r *Reader) reread(ctx context.Context, at extent, damage error) (*vfs.Buffer, error) {
	inPageCache, onLocalDisk := r.file.Evict(at.start, at.size()), r.dropLocal(at)
	if !inPageCache && !onLocalDisk {
		return nil, damage
	}
	return read(ctx, r.file, at)
}

// readChecked passes an extent to use, which checks it. The bytes are valid only during the call.
func (r *Reader) readChecked(ctx context.Context, at extent, use func(sealed []byte) error) error {
	buf, _, err := r.read(ctx, at, ForLookup)
	if err != nil {
		return err
	}
	damage := use(buf.Bytes)
	buf.Release()
	if damage == nil {
		return nil
	}
	if buf, err = r.reread(ctx, at, damage); err != nil {
		return err
	}
	defer buf.Release()
	return use(buf.Bytes)
}
