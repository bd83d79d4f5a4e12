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
	// The log cannot pass a recovered memtable, whose writes it does not hold.
	behindRecovered := len(p.buffers) > 0 && p.buffers[0].recovered
	if p.logTrouble != nil || behindRecovered {
		return p.flushBlockage()
	}
	if p.logAwaitsManifest.Load() {
		return p.manifestTrouble
	}
	return nil
}

// flushBlockage says why no flush can end at present, if that is so. It requires p.mu.
func (p *Pipeline) flushBlockage() error { return cmp.Or(p.flushTrouble, p.manifestTrouble) }

// gateTrouble says why a writer should not wait for CommitTables, if that is so. It requires p.mu.
func (p *Pipeline) gateTrouble() error { return cmp.Or(p.Refusal(), p.manifestTrouble) }

// FlushTrouble reports why flushes are failing, or with nil that they work again.
func (p *Pipeline) FlushTrouble(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.flushTrouble = err
	p.troubleChanged()
}

// ManifestTrouble reports what a save of the manifest is waiting for, or with nil that none is.
func (p *Pipeline) ManifestTrouble(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil || p.manifestTrouble != nil {
		p.manifestTrouble = err
		p.troubleChanged()
	}
}

func (p *Pipeline) troubleChanged() {
	p.setCannotFlush(p.flushBlockage() != nil)
	if p.stuck() != nil {
		p.turn.end() // the log write that it follows may not end
	}
	p.broadcast()
	p.logWork.Ring()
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
	p.turn.end()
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

// Err says why values are being refused, for good or for the present, or returns nil.
func (p *Pipeline) Err() error {
	if err := p.Refusal(); err != nil {
		return err
	}
	if p.Full() {
		return vfs.ErrNoSpace
	}
	return cmp.Or(p.tree.Shortage(), p.blockage())
}
