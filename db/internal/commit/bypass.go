package commit

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/internal/keys"
)

// Bypass is a commit that is already in tables, and so needs no log or memtable.
type Bypass struct {
	Count uint64      // the sequence numbers that it takes
	Spans []keys.Span // that it writes to
	Txn   *Txn        // as in Write
	// Install saves and reveals it as the writes after base.
	Install func(base keys.Seq) error
}

// CommitBypass gives b its place in the order. No table may be newer than a
// memtable, so other writers wait while what they wrote before is flushed. It reports
// whether Install was called.
func (p *Pipeline) CommitBypass(ctx context.Context, b Bypass) (called bool, err error) {
	if err := p.Flush(ctx); err != nil { // most of the wait, while others can still write
		return false, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.enter(ctx, b.Txn); err != nil {
		return false, err
	}
	p.gated = true
	if err := p.flush(ctx); err != nil {
		p.openGate()
		return false, err
	}
	base, done := p.last, false
	p.history.addSpans(base+b.Count, b.Spans)
	var failure error
	go func() { // so that the caller can leave a hung volume
		err := b.Install(base)
		p.mu.Lock()
		defer p.mu.Unlock()
		if failure, done = err, true; err != nil {
			p.fail(err)
		} else {
			p.last, p.durable, p.flushed = base+b.Count, base+b.Count, base+b.Count
			p.history.reveal(p.last)
			p.Commits.Add(1)
		}
		p.openGate()
	}()
	if err := p.await(ctx, func() bool { return done && failure == nil }, func() error { return failure }); err != nil {
		return true, fmt.Errorf("%w: %w", ErrUncertain, err)
	}
	return true, nil
}

func (p *Pipeline) openGate() {
	p.gated = false
	p.broadcast()
}
