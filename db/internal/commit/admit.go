package commit

import (
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/db/internal/memtable"
	"github.com/sluice/sluice/db/internal/pressure"
	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/vfs"
)

const (
	// Writers that never block would keep completed I/O waiting for a processor.
	yieldBytes = 32 << 10
	// recheckPause is how often a write looks again at something that it must wait out.
	recheckPause = 10 * time.Millisecond
)

// Limits returns what the pressure policy last decided.
func (p *Pipeline) Limits() *pressure.Limits { return p.limits.Load() }

// Full reports whether values are being refused for lack of space.
func (p *Pipeline) Full() bool { return p.Limits().Full(p.memtables()) }

// WritersWaited reports whether any write has been held up since the last call.
func (p *Pipeline) WritersWaited() bool { return p.waited.Swap(false) }

// admit waits until a batch may be written to a memtable, or says why it may not.
func (p *Pipeline) admit(ctx context.Context, w Write) error {
	size := memtable.Cost(w.Batch)
	if after := p.admitted.Add(size); !w.Durable && after/yieldBytes != (after-size)/yieldBytes {
		runtime.Gosched()
	}
	write := p.describe(w.Batch, size)
	if err := p.AwaitRoom(ctx, write); err != nil || write.Kind == pressure.DropsTable {
		return err
	}
	waited, err := p.pace(ctx, size, oneWriter)
	if err == nil && waited { // others may have taken the room meanwhile
		err = p.AwaitRoom(ctx, write)
	}
	return err
}

func (p *Pipeline) describe(b *batch.Batch, size int64) pressure.Write {
	write := pressure.Write{Kind: pressure.Deletes, Bytes: size}
	if b.HasPuts {
		write.Kind = pressure.Values
		return write
	}
	// Searching the tables is worth it only if the delete would otherwise be refused or stopped.
	limits := p.Limits()
	heldUp := limits.Stopped || limits.Fit(write, p.memtables()) != pressure.Fits
	if heldUp && p.dropsTable(b) {
		write.Kind = pressure.DropsTable
	}
	return write
}

// dropsTable reports whether all that b does is to delete a range that covers a table.
func (p *Pipeline) dropsTable(b *batch.Batch) bool {
	for key, payload := range b.All() {
		if b.Count > 1 || payload.Kind() != keys.DeleteRange {
			return false
		}
		span := keys.Span{Start: key, End: payload.Body()}
		return slices.ContainsFunc(p.tree.Manifest().Tables(), func(t *manifest.Table) bool {
			return span.Contains(t.Span.Start) && (span.Contains(t.Span.End) || slices.Equal(span.End, t.Span.End))
		})
	}
	return false
}

// AwaitRoom returns nil once w fits on the volumes, or says why it may not be written.
func (p *Pipeline) AwaitRoom(ctx context.Context, w pressure.Write) error {
	for {
		if err := p.Refusal(); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		switch p.Limits().Fit(w, p.memtables()) {
		case pressure.Fits:
			return nil
		case pressure.NoSpace:
			// A scan that has just ended may have held the space, and deletes are the way out.
			if w.Kind != pressure.Deletes || !p.tree.Freeing() {
				return vfs.ErrNoSpace
			}
			time.Sleep(recheckPause)
		case pressure.WaitForMerge:
			if err := p.tree.Shortage(); err != nil { // so the merge cannot end
				return err
			}
			time.Sleep(recheckPause)
		}
	}
}

// PaceTables waits for the turn of bytes that are going straight to tables.
func (p *Pipeline) PaceTables(ctx context.Context, bytes int64) error {
	_, err := p.pace(ctx, bytes, allWriters)
	return err
}

// pace waits until the pacer has granted so many bytes. Every write passes here once, unless all that it does is drop a table.
func (p *Pipeline) pace(ctx context.Context, bytes int64, w weight) (waited bool, err error) {
	for ; bytes > 0; bytes -= maxGrantBytes {
		rate := p.rate()
		if rate == pressure.Unlimited {
			break
		}
		if err := p.blockage(); err != nil {
			return waited, err
		}
		wait, err := p.pacer.take(ctx, min(bytes, maxGrantBytes), w, rate)
		if wait > 0 {
			waited = true
			p.PacingWait.Add(int64(wait))
		}
		if err != nil {
			return waited, err
		}
	}
	return waited, nil
}

func (p *Pipeline) rate() float64 { return p.Limits().Rate(p.memtables()) }

// blockage returns why writers who wait for the pacer would wait in vain, or nil.
func (p *Pipeline) blockage() error {
	if err := p.Refusal(); err != nil {
		return err
	}
	limits := p.Limits()
	if limits.Stopped && limits.ShortForMerges {
		return vfs.ErrNoSpace
	}
	if !p.cannotFlush.Load() {
		return nil
	}
	if !limits.Stopped && !limits.Backlogged(p.memtables()) {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.flushBlockage()
}

// servePacer is the pacer's timer.
func (p *Pipeline) servePacer() {
	p.waited.Store(true)
	if err := p.blockage(); err != nil {
		p.pacer.refuseAll(err)
	}
	p.pacer.serve(p.rate(), p.Limits().BurstBytes(p.memtables()))
}
