package tree

import (
	"github.com/sluice/sluice/cache"
	"github.com/sluice/sluice/internal/arena"
	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/sstable"
)

// Env is what a store works with: its pool's memory, and its own codec and block source.
type Env struct {
	Arena   *arena.Arena
	Cache   *cache.Cache
	Decoded *cache.Decoded

	Blocks *sstable.Source
	Codec  *codec.Codec
}

// UseCodec completes e, once the manifest has given the store's code books.
func (e *Env) UseCodec(c *codec.Codec) {
	e.Codec = c
	e.Blocks.UseCodec(c)
}
