package commit

import (
	"sync/atomic"
	"time"
)

const (
	// A memtable takes up to a fifth of the memory. With the one behind it and the
	// pacer's slack, writing then takes half at most.
	memtableShare    = 5
	maxMemtableBytes = 128 << 20 // more would slow recovery
	minMemtableBytes = 64 << 10
	// memtableTime keeps a flush short enough for NoSync writes to be durable within about a second.
	memtableTime = 400 * time.Millisecond
	// roomShare shrinks memtables as a disk fills, so that what is accepted can be flushed.
	roomShare = 8
	// batchShare: a batch over this part of the memory goes straight to tables.
	batchShare, maxBatchBytes = 20, 16 << 20

	// A memtable that nobody has written for idleFlush is flushed, to give its memory back.
	idleFlush = 5 * time.Second
	// A flush costs about as much as stepping over skipsPerFlush dead entries, and one more for each byte in bytesPerSkip.
	skipsPerFlush, bytesPerSkip = 256 << 10, 16

	// AssumedBytesPerSec stands in for a bandwidth that has no known limit.
	AssumedBytesPerSec = 256 << 20
)

// Memory is the part of a memory budget that the memtables of its stores share.
type Memory struct {
	limit   int64
	bytes   atomic.Int64
	holders atomic.Int64 // stores that have a memtable
	// stranded is the bytes of stores that cannot flush. Others' writers must not wait for those to go.
	stranded atomic.Int64
}

// minUsableShare of the budget stays for the stores that can flush, whatever the rest hold.
const minUsableShare = 8

func (m *Memory) usable() int64 { return max(m.limit-m.stranded.Load(), m.limit/minUsableShare) }

// fullness is the part of the usable memory that memtables hold.
func (m *Memory) fullness() float64 {
	return float64(m.bytes.Load()-m.stranded.Load()) / float64(m.usable())
}

// NewMemory takes the size of the whole budget.
func NewMemory(limit int64) *Memory { return &Memory{limit: limit} }

// Bytes returns the size of all memtables.
func (m *Memory) Bytes() int64 { return m.bytes.Load() }

// Conditions are what the pipeline needs to know of the tree and its volumes.
type Conditions struct {
	Debt            float64 // see compaction.Tree.Debt
	RoomBytes       int64   // free space beyond the reserve for merges
	DeleteRoomBytes int64   // free space beyond what dropping tables needs
	Borrowed        bool    // a merge holds space that it will give back
	BytesPerSec     int64   // 0 if no limit is known
}

type limits struct {
	conditions    atomic.Pointer[Conditions]
	memtableBytes atomic.Int64
	backlog       atomic.Int64 // memtable bytes that the flusher has not reached
	troubled      atomic.Bool  // flushes are failing
}

// MaxBatchBytes is the largest memtable.Cost that Commit takes.
func (p *Pipeline) MaxBatchBytes() int64 { return min(p.memory.limit/batchShare, maxBatchBytes) }

// Tune fits the pipeline to c, and seals the memtable if it has outlived its use.
// It should be called a few times a second.
func (p *Pipeline) Tune(c Conditions) {
	size := min(p.memory.usable()/memtableShare/max(p.memory.holders.Load(), 1), maxMemtableBytes, c.RoomBytes/roomShare)
	if c.BytesPerSec > 0 {
		size = min(size, int64(float64(c.BytesPerSec)*memtableTime.Seconds()))
	} else {
		c.BytesPerSec = AssumedBytesPerSec
	}
	size = max(size, minMemtableBytes)
	p.limits.memtableBytes.Store(size)
	p.limits.conditions.Store(&c)

	p.mu.Lock()
	defer p.mu.Unlock()
	if b := p.active; b != nil && (b.Bytes() >= size || !p.hasRoom(0) ||
		time.Since(b.lastWrite) > idleFlush || b.Skipped.Load() > skipsPerFlush+b.Bytes()/bytesPerSkip) {
		p.seal()
	}
}

// Busy reports whether writers have been paced since the last call.
func (p *Pipeline) Busy() bool { return p.pacer.waited.Swap(false) }
