package db

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/sluice/sluice/cache"
	"github.com/sluice/sluice/db/internal/commit"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/db/internal/volume"
	"github.com/sluice/sluice/internal/arena"
	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/memplan"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/sstable"
)

// Pool is one budget and one memory for the stores on a volume. Busy stores get equal
// shares, and what one leaves idle the others use. It needs no closing: it holds
// memory only while a store is open.
type Pool struct {
	limiter   *ratelimit.Limiter
	arena     *arena.Arena
	cache     *cache.Cache
	decoded   *cache.Decoded
	summaries *sstable.Summaries
	memtables *commit.Memory
	pageCache volume.PageCache
	frames    *codec.Frames
	err       error

	mu          sync.Mutex
	stores      int
	localCaches *sharedCaches // a pointer, so that a Pool stays comparable
}

// NewPool returns a pool. Its arguments mean what they do in Options; Open reports a bad one.
func NewPool(b ratelimit.Budget, memoryBytes int64) *Pool {
	return newPool(b, ratelimit.Config{}, memoryBytes)
}

func newPool(b ratelimit.Budget, c ratelimit.Config, memoryBytes int64) *Pool {
	a := arena.New(max(cmp.Or(memoryBytes, DefaultMemoryBytes), MinMemoryBytes))
	p := &Pool{
		limiter: ratelimit.New(b, c), arena: a,
		cache: cache.New(a), decoded: cache.NewDecoded(a), summaries: sstable.NewSummaries(a),
		memtables: commit.NewMemory(a.Limit()),
	}
	a.Reserve(memplan.Heap(a.Limit()))
	p.frames, p.err = codec.NewFrames()
	if err := b.Validate(); err != nil {
		p.err = fmt.Errorf("options: Budget: %w", err)
	} else if memoryBytes < 0 {
		p.err = fmt.Errorf("options: MemoryBytes is negative: %d", memoryBytes)
	}
	return p
}

// Limiter returns the pool's limiter. An application charges its own files on the
// volume to the budget by passing their reads and writes through its Do.
func (p *Pool) Limiter() *ratelimit.Limiter { return p.limiter }

// join returns a store's view of the pool, which is valid until leave.
func (p *Pool) join() *tree.Env {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stores++
	return &tree.Env{Arena: p.arena, Cache: p.cache, Decoded: p.decoded, Blocks: sstable.NewSource(p.cache, p.decoded, p.summaries)}
}

func (p *Pool) leave() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stores--; p.stores == 0 {
		p.decoded.Clear()
		p.cache.Clear()
		p.arena.Shrink()
		p.limiter.Close()
	}
}
