package commit

import (
	"time"

	"github.com/sluice/sluice/db/internal/memtable"
	"github.com/sluice/sluice/db/internal/pressure"
)

const (
	// A memtable that nobody has written for idleFlush is flushed, to give its memory back.
	idleFlush = 5 * time.Second
	// A flush costs about as much as stepping over skipsPerFlush dead entries, and one more for each byte in bytesPerSkip.
	skipsPerFlush, bytesPerSkip = 256 << 10, 16
	// bulkShare: once this part of a memtable is waiting for the log, it is left to a flush, which writes it once instead of twice.
	bulkShare = 4
)

// SetLimits takes a new decision of the pressure policy, and seals the memtable if it
// has outlived its use. While there is a memtable it should be called a few times a second.
func (p *Pipeline) SetLimits(limits *pressure.Limits) {
	p.limits.Store(limits)
	p.noteReserved()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.active != nil && p.outlived(p.active) {
		p.seal()
	}
	p.updateLoading()
}

// outlived reports whether the active memtable should be flushed. It requires p.mu.
func (p *Pipeline) outlived(b *buffer) bool {
	switch {
	case b.Bytes() >= p.memtableBytes():
		return true
	case p.Full(): // its deletes free nothing until they are in tables
		return true
	case p.Limits().Stopped: // the reasons below can wait, and another run cannot be afforded
		return false
	case time.Since(b.lastWrite) > idleFlush:
		return true
	}
	return b.Skipped.Load() > skipsPerFlush+b.Bytes()/bytesPerSkip
}

func (p *Pipeline) memtableBytes() int64 { return p.Limits().MemtableBytes(p.memtables()) }

// isBulk reports whether b is better left to a flush than logged. It requires p.mu.
func (p *Pipeline) isBulk(b *buffer) bool {
	return b.Unlogged()*bulkShare >= p.memtableBytes() && !p.cannotFlush.Load()
}

// seal hands the active memtable, if there is one, to the flusher. It requires p.mu.
func (p *Pipeline) seal() {
	if p.active != nil {
		p.active = nil
		p.expectGrowth(memtable.FirstBytes(p.tree.Env.Arena))
		p.sealed.Ring()
	}
}
