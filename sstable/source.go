package sstable

import (
	"sync/atomic"

	"github.com/sluice/sluice/cache"
	"github.com/sluice/sluice/internal/codec"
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

	reads     [tiers]atomic.Int64
	TollReads atomic.Int64 // the reads of the volume that a merge would have saved
}

// NewSource returns a source that keeps blocks in the given caches, which stores may share.
func NewSource(stored *cache.Cache, decoded *cache.Decoded, summaries *Summaries) *Source {
	return &Source{cache: stored, decoded: decoded, summaries: summaries}
}

// UseCodec must be called before any table is read or written.
func (s *Source) UseCodec(c *codec.Codec) { s.codec = c }

// Reads counts the reads of data blocks that a tier has served to Gets and scans.
func (s *Source) Reads(t Tier) int64 { return s.reads[t].Load() }
