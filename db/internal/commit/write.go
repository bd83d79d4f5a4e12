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
	Blanks  batch.Blanks // of its appended keys, which Commit fills in
	Durable bool
	Txn     *Txn // if set, the batch commits only if the transaction's reads still hold

	record *record // nil unless it was made ahead of the lock
}

// Commit applies a batch that is not empty, and is no larger than MaxBatchBytes.
func (p *Pipeline) Commit(ctx context.Context, w Write) error {
	if err := p.admit(ctx, w); err != nil {
		return err
	}
	if w.Durable {
		bytes := int64(len(w.Batch.Data))
		p.waitingBytes.Add(bytes)
		defer p.waitingBytes.Add(-bytes)
	}
	p.prepare(&w)
	p.mu.Lock()
	if err := p.enter(ctx, &w); err != nil {
		p.mu.Unlock()
		return err
	}
	seq, revealed := p.add(&w)
	if revealed {
		p.mu.Unlock()
		p.watchers.Signal(w.Batch)
		return nil
	}
	if !w.Durable {
		p.turn.hold()
		defer p.turn.held.Add(-1)
	}
	changed := p.nextChange()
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

// prepare does the work that would otherwise keep other writers waiting for the lock.
func (p *Pipeline) prepare(w *Write) {
	if w.Txn != nil && w.Txn.conflicts() {
		return
	}
	if (w.Durable || p.history.txns.Load() > 0) && len(w.Blanks) == 0 {
		w.record = recordOf(w.Batch)
	}
	p.makeRoom(w.Batch)
}

// enter waits until a write may take its place in the order. It requires p.mu.
func (p *Pipeline) enter(ctx context.Context, w *Write) error {
	if w.Durable {
		if err := p.awaitTurn(ctx); err != nil {
			return err
		}
	}
	// Each wait releases the lock, so all is looked at again after it.
	for catchUps := 0; ; {
		err := p.Refusal()
		switch {
		case err != nil:
		case p.gated:
			err = p.await(ctx, func() bool { return !p.gated }, p.gateTrouble)
		case len(w.Blanks) > 0 && !p.appends.ready(w.Blanks):
			err = p.awaitNumbers(ctx, w.Blanks)
		case w.Txn == nil:
			return nil
		case w.Txn.farBehind(&p.history) && catchUps < maxCatchUps:
			catchUps++
			p.mu.Unlock()
			w.Txn.conflicts()
			p.mu.Lock()
		case w.Txn.conflicts() || w.Txn.outlived(p.tree.Clock):
			return ErrConflict
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// add gives a write its place. It requires p.mu.
func (p *Pipeline) add(w *Write) (seq keys.Seq, revealed bool) {
	if p.active == nil {
		p.active = &buffer{Memtable: memtable.New(p.tree.Env.Arena, p.last)}
		p.push(p.active)
		p.tree.AddMemtable(p.active.Memtable)
	}
	b := p.active
	before, size, deletes := p.last, b.Bytes(), b.Deletes()
	p.appends.Fill(w.Blanks)
	p.last = p.tree.Write(b.Memtable, w.Batch)
	p.account(b.Bytes() - size)
	p.expectGrowth(b.NextBytes())
	p.Commits.Add(1)

	h := hidden{seq: p.last, durable: w.Durable}
	if b.Deletes() != deletes {
		h.deletes, h.in = b.Deletes(), b.Memtable
	}
	b.deletes = b.deletes || h.in != nil || !w.Batch.HasPuts
	revealed = !w.Durable && len(p.hidden) == 0
	if !revealed || p.history.txns.Load() > 0 {
		if h.record = w.record; h.record == nil {
			h.record = recordOf(w.Batch)
		}
		p.history.push(p.last, h.record)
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
	if p.turn.running && b.Unlogged() >= p.turnBytes() {
		p.turn.end()
	}
	if b.Bytes() >= p.memtableBytes() {
		p.seal()
	}
	return p.last, revealed
}
