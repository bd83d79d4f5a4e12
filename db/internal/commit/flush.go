package commit

import (
	"context"

	"github.com/sluice/sluice/db/internal/memtable"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/keys"
)

// Sealed signals that TakeSealed may have something.
func (p *Pipeline) Sealed() <-chan struct{} { return p.sealed }

// TakeSealed returns the oldest memtable that is ready to flush and was not returned before, or nil.
func (p *Pipeline) TakeSealed() *memtable.Memtable {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, b := range p.buffers {
		if !b.taken && b != p.active {
			b.taken = true
			return b.Memtable
		}
	}
	return nil
}

// Awaited reports whether writers or a Sync are held up by the flush of mem, or soon will be.
func (p *Pipeline) Awaited(mem *memtable.Memtable) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	syncWaits := p.wanted > p.durable && p.durable < mem.Last()
	nextIsFilling := p.backlog.Load() > mem.Bytes()+p.memtableBytes()/4
	return syncWaits || nextIsFilling
}

// Progress reports that the flusher has written this many more of the memtables'
// bytes, or has lost them if it is negative. Writers are admitted as it goes.
func (p *Pipeline) Progress(bytes int64) { p.backlog.Add(-bytes) }

// Durable reports that a saved manifest holds the writes up to seq.
func (p *Pipeline) Durable(seq keys.Seq) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.advance(seq)
}

// Flushed reports that readers no longer need the oldest memtable.
func (p *Pipeline) Flushed() {
	p.mu.Lock()
	b := p.popOldest()
	p.flushed = b.Last()
	p.broadcast()
	p.logWork.Ring()
	p.mu.Unlock()
	b.Unref() // outside the lock, since it may unmap the memory
}

// popOldest returns a memtable for the caller to release. It requires p.mu.
func (p *Pipeline) popOldest() *buffer {
	b := p.buffers[0]
	p.buffers[0], p.buffers = nil, p.buffers[1:]
	if len(p.buffers) == 0 {
		p.memory.stores.Add(-1)
	}
	p.countBytes(-b.Bytes())
	p.updateLoading()
	return b
}

// Flush waits until tables hold every earlier write.
func (p *Pipeline) Flush(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.flush(ctx)
}

func (p *Pipeline) flush(ctx context.Context) error {
	seq := p.last
	p.seal()
	return p.await(ctx, func() bool { return p.flushed >= seq }, p.flushBlockage)
}

// Pending says what the memtables hold.
type Pending struct {
	Writes  bool // any at all
	Sealed  bool // a flush is running or due
	Deletes bool // whose garbage will show only once they are flushed
}

// Pending returns what the memtables hold.
func (p *Pipeline) Pending() (pending Pending) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, b := range p.buffers {
		pending.Writes = true
		pending.Sealed = pending.Sealed || b != p.active
		pending.Deletes = pending.Deletes || b.deletes
	}
	return pending
}

// Drain refuses further writes, and makes the earlier ones durable. It reports
// whether tables hold them all, so that the log is no longer needed.
func (p *Pipeline) Drain() (flushed bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refusal.Store(&tree.ErrClosed)
	p.manifestTrouble = nil // a save that is waiting will now succeed or fail
	p.troubleChanged()
	ctx := context.Background()
	_ = p.await(ctx, func() bool { return !p.gated }, func() error { return p.flushTrouble })
	if p.flush(ctx) == nil {
		return true, nil
	}
	if n := len(p.buffers); n == 0 || p.buffers[n-1].recovered {
		return false, nil // nothing has been written since the log was read
	}
	return false, p.sync(ctx, p.bothBlocked)
}

// Close stops the log, and frees the memtables. The flusher must have stopped.
func (p *Pipeline) Close() {
	p.stop()
	<-p.stopped
	p.pacer.refuseAll(tree.ErrClosed)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failure, p.active = tree.ErrClosed, nil
	p.flushTrouble = tree.ErrClosed
	p.troubleChanged()
	_ = p.await(context.Background(), func() bool { return !p.gated && !p.appends.reserving }, func() error { return nil })
	for len(p.buffers) > 0 {
		p.popOldest().Unref()
	}
	p.undurable = nil
	p.checkOverdue()
	p.overdueTimer.Stop()
}
