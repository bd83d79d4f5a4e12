package commit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/db/internal/memtable"
	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/keys"
)

var (
	// ErrUncertain marks a failed write that may still take effect.
	ErrUncertain = errors.New("the write may or may not be applied")
	// ErrConflict means that a transaction read something that has since been written, or has expired.
	ErrConflict = errors.New("transaction conflicts with another write")
)

// Write is one batch to commit.
type Write struct {
	Batch   *batch.Batch
	Durable bool
	Txn     *Txn // if set, the batch commits only if the transaction's reads still hold
}

// Commit applies a batch that is not empty, and is no larger than MaxBatchBytes.
func (p *Pipeline) Commit(ctx context.Context, w Write) error {
	if err := p.admit(ctx, w); err != nil {
		return err
	}
	p.mu.Lock()
	if err := p.enter(ctx, w.Txn); err != nil {
		p.mu.Unlock()
		return err
	}
	seq, revealed := p.add(w)
	if revealed {
		p.mu.Unlock()
		return nil
	}
	changed := p.watch()
	p.mu.Unlock()
	select { // the usual case takes no lock to wake up
	case <-changed:
		if p.tree.Visible() >= seq {
			return nil
		}
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.await(ctx, func() bool { return p.tree.Visible() >= seq }, p.stuck); err != nil {
		return fmt.Errorf("%w: %w", ErrUncertain, err)
	}
	return nil
}

// enter waits until a write may take its place in the order. It requires p.mu.
func (p *Pipeline) enter(ctx context.Context, txn *Txn) error {
	if p.gated {
		if err := p.await(ctx, func() bool { return !p.gated }, p.gateTrouble); err != nil {
			return err
		}
	}
	if err := p.Refusal(); err != nil {
		return err
	}
	if txn == nil {
		return nil
	}
	if winner := txn.conflict(); winner != 0 {
		// A retry that could not see the winner yet would only lose again.
		_ = p.await(ctx, func() bool { return p.tree.Visible() >= winner }, p.stuck)
		return ErrConflict
	}
	if txn.outlived(p.tree.Clock) {
		return ErrConflict
	}
	return nil
}

// add requires p.mu.
func (p *Pipeline) add(w Write) (seq keys.Seq, revealed bool) {
	if p.active == nil {
		p.active = &buffer{Memtable: memtable.New(p.tree.Env.Arena, p.last)}
		p.push(p.active)
		p.tree.AddMemtable(p.active.Memtable)
	}
	b := p.active
	before, size, deletes := p.last, b.Bytes(), b.Deletes()
	p.last = b.Add(w.Batch)
	p.account(b.Bytes() - size)
	p.Commits.Add(1)

	h := hidden{seq: p.last, durable: w.Durable}
	if b.Deletes() != deletes {
		h.deletes, h.in = b.Deletes(), b.Memtable
	}
	b.deletes = b.deletes || h.in != nil || !w.Batch.HasPuts
	revealed = !w.Durable && len(p.hidden) == 0
	if !revealed || p.history.txns > 0 {
		p.history.add(p.last, w.Batch)
	}
	if revealed {
		p.reveal(h)
	} else {
		p.hidden = append(p.hidden, h)
	}

	if w.Durable {
		p.wanted, p.arrivals = p.last, p.arrivals+1
	}
	firstUnlogged := b.unloggedSince.IsZero()
	filledFrame := size/frameBytes != b.Bytes()/frameBytes
	if firstUnlogged || filledFrame {
		b.lastWrite = time.Now()
		p.noteArrival(before, b.lastWrite)
		p.updateLoading()
	}
	if firstUnlogged {
		b.unloggedSince = b.lastWrite
	}
	if firstUnlogged || filledFrame || w.Durable {
		p.logWork.Ring()
	}
	if b.Bytes() >= p.memtableBytes() {
		p.seal()
	}
	return p.last, revealed
}
