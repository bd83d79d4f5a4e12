package commit

import (
	"sync/atomic"

	"github.com/sluice/sluice/cache"
	"github.com/sluice/sluice/db/internal/memtable"
	"github.com/sluice/sluice/db/internal/pressure"
	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/memplan"
)

// Memory counts the memtables of the stores that share a memory budget.
type Memory struct {
	limit int64
	bytes atomic.Int64
	// unflushable is the bytes of stores whose flushes are failing. Others' writers must not wait for those to go.
	unflushable   atomic.Int64
	reserved      atomic.Int64 // by the cache, with a margin for how it is packed
	stores        atomic.Int64 // that have a memtable
	loadingStores atomic.Int64 // that leave their writes to flushes, not to their logs
}

// NewMemory takes the size of the whole budget.
func NewMemory(limit int64) *Memory { return &Memory{limit: limit} }

// Bytes returns the size of all memtables.
func (m *Memory) Bytes() int64 { return m.bytes.Load() }

// memtables describes the writes in memory for the pressure policy.
func (p *Pipeline) memtables() pressure.Memtables {
	m := p.memory
	unflushable := m.unflushable.Load()
	return pressure.Memtables{
		BacklogBytes:   p.backlog.Load(),
		WaitingBytes:   p.waitingBytes.Load(),
		TablesWaiting:  p.tablesWaiting.Load(),
		PoolBytes:      m.bytes.Load() - unflushable,
		PoolLimitBytes: max(m.limit-unflushable-m.reserved.Load(), memplan.MinFlushable.Of(m.limit)),
		Stores:         m.stores.Load(),
		LoadingStores:  m.loadingStores.Load(),
	}
}

// noteReserved keeps memtables out of the memory that the cache will not give up.
func (p *Pipeline) noteReserved() {
	p.memory.reserved.Store(p.tree.Env.Cache.Bytes(cache.Reserved) * 3 / 2)
}

// MaxBatchBytes is the largest memtable.Cost that Commit takes.
func (p *Pipeline) MaxBatchBytes() int64 { return memplan.Batch.Of(p.memory.limit) }

// countBytes notes that the memtables have grown, or shrunk. It requires p.mu.
func (p *Pipeline) countBytes(bytes int64) {
	p.heldBytes += bytes
	p.memory.bytes.Add(bytes)
	if p.cannotFlush.Load() {
		p.memory.unflushable.Add(bytes)
	}
}

// setCannotFlush requires p.mu.
func (p *Pipeline) setCannotFlush(cannot bool) {
	switch {
	case p.cannotFlush.Swap(cannot) == cannot:
	case cannot:
		p.memory.unflushable.Add(p.heldBytes)
	default:
		p.memory.unflushable.Add(-p.heldBytes)
	}
}

// updateLoading counts this store among the pool's loading ones, or stops. It requires p.mu.
func (p *Pipeline) updateLoading() {
	loading := false
	for _, b := range p.buffers {
		loading = loading || p.isBulk(b)
	}
	switch {
	case loading == p.loading:
	case loading:
		p.memory.loadingStores.Add(1)
	default:
		p.memory.loadingStores.Add(-1)
	}
	p.loading = loading
}

// expectGrowth notes what the memtable will soon take from the arena. It requires p.mu.
func (p *Pipeline) expectGrowth(bytes int64) {
	if p.growth.Load() != bytes { // every writer reads it
		p.growth.Store(bytes)
	}
}

// makeRoom evicts from the cache what adding b would, while the writer holds no lock.
func (p *Pipeline) makeRoom(b *batch.Batch) {
	arena := p.tree.Env.Arena
	if bytes := p.growth.Load() + memtable.OwnBytes(arena, b); bytes > 0 {
		arena.MakeRoom(bytes)
	}
}
