package volume

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/vfs"
)

const (
	// measureEvery is how long a measure of the spare memory is trusted.
	measureEvery = 10 * time.Second

	// Widening fills the page cache once and is then rarely needed. If it has brought in
	// this many times the tables' size, pages are being evicted, whatever the measure says,
	// and it goes on only at trickleBytesPerSec.
	maxFills           = 1.25
	trickleBytesPerSec = 8 << 20

	// mergeVotes is about how many of their latest reads tell whether merges find their inputs cached.
	mergeVotes = 16
)

// PageCache decides what the stores of a pool put in the kernel's page cache, beyond
// the pages that readers ask for. It is ready when zero, and safe for concurrent use.
type PageCache struct {
	tableBytes atomic.Int64

	mu        sync.Mutex
	widened   float64 // bytes, less what has trickled away by widenedAt
	widenedAt time.Time
	mergeHits int // the hits of merges less their misses, within mergeVotes of 0
}

// mayWiden reports whether what a read brings in beyond its need is likely to stay until it is used.
func (p *PageCache) mayWiden(spareBytes int64) bool {
	tableBytes := p.tableBytes.Load()
	if tableBytes/2 > spareBytes {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	p.widened, p.widenedAt = max(p.widened-now.Sub(p.widenedAt).Seconds()*trickleBytesPerSec, 0), now
	return p.widened < maxFills*float64(tableBytes)
}

func (p *PageCache) noteWidened(bytes int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.widened += float64(bytes)
}

func (p *PageCache) noteMergeRead(hit bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if hit {
		p.mergeHits = min(p.mergeHits+1, mergeVotes)
	} else {
		p.mergeHits = max(p.mergeHits-1, -mergeVotes)
	}
}

func (p *PageCache) mergesHit() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.mergeHits > 0
}

// pageCacheUse is one store's part in a PageCache.
type pageCacheUse struct {
	*PageCache              // nil if the store keeps out
	ownBytes   atomic.Int64 // of tableBytes
}

// UsePageCache makes the store read and write its tables through the page cache. It is for use while opening.
func (s *Set) UsePageCache(p *PageCache) { s.pages.PageCache = p }

// SetTableBytes tells the set how large the store's tables are.
func (s *Set) SetTableBytes(n int64) {
	if s.pages.PageCache != nil {
		s.pages.tableBytes.Add(n - s.pages.ownBytes.Swap(n))
	}
}

// spareMemory returns how large the page cache can grow, or 0 if the store cannot use it on v.
func (s *Set) spareMemory(v *Volume) int64 {
	if s.pages.PageCache == nil || v.noPageCache.Load() {
		return 0
	}
	m := v.spare.Load()
	if m == nil || time.Since(m.at) > measureEvery {
		m = &measure{vfs.SpareMemory(v.FS), time.Now()}
		v.spare.Store(m)
	}
	return m.bytes
}

type measure struct {
	bytes int64
	at    time.Time
}

// FitsPageCache is fitsPageCache for the home volume.
func (s *Set) FitsPageCache() bool { return s.fitsPageCache(s.Home) }

// fitsPageCache reports whether there is room there for all the tables of the pool.
func (s *Set) fitsPageCache(v *Volume) bool {
	spare := s.spareMemory(v)
	return spare > 0 && s.pages.tableBytes.Load() <= spare
}

// CreateTable makes a table's file. New data is left in the page cache. So is a merge's
// output, if there is room for everything or it takes the place of pages that are there
// already; otherwise it would push out pages that readers are using.
func (s *Set) CreateTable(ctx context.Context, v *Volume, num uint64, merged bool) (vfs.File, error) {
	keep := s.spareMemory(v) > 0
	if keep && merged {
		keep = s.fitsPageCache(v) || s.pages.mergesHit()
	}
	if !keep {
		return v.Create(ctx, num, TableExt, vfs.SyncLater)
	}
	return v.FS.Create(ctx, v.Path(num, TableExt), vfs.KeepCached)
}
