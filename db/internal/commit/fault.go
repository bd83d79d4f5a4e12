package commit

import (
	"cmp"
	"fmt"

	"github.com/sluice/sluice/vfs"
)

// stuck says why nothing more can become durable at present, if that is so. It requires p.mu.
func (p *Pipeline) stuck() error {
	return cmp.Or(p.failure, p.bothBlocked())
}

// bothBlocked says why neither a flush nor the log can go on, if that is so. It requires p.mu.
func (p *Pipeline) bothBlocked() error {
	if p.logTrouble != nil || len(p.buffers) > 0 && p.buffers[0].recovered {
		return p.flushTrouble
	}
	return nil
}

// Fail refuses all further writes.
func (p *Pipeline) Fail(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fail(err)
}

func (p *Pipeline) fail(cause error) {
	if p.failure != nil {
		return
	}
	err := refusedFor(cause)
	p.failure = err
	p.refusal.CompareAndSwap(nil, &err)
	p.log.Error("writes are refused until the store is reopened", "cause", cause)
	p.broadcast()
}

func refusedFor(cause error) error {
	return fmt.Errorf("writes are refused until the store is reopened: %w", cause)
}

// Refusal returns why writes are refused for good, or nil.
func (p *Pipeline) Refusal() error {
	if err := p.refusal.Load(); err != nil {
		return *err
	}
	if err := p.tree.Failure(); err != nil { // the save may have been one that nobody waited for
		return refusedFor(err)
	}
	return nil
}

// Err is Refusal, or else ErrNoSpace while values are being refused for that.
func (p *Pipeline) Err() error {
	if err := p.Refusal(); err != nil || p.hasRoom(0) {
		return err
	}
	return vfs.ErrNoSpace
}
