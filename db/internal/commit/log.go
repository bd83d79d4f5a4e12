package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/wal"
)

const (
	// noSyncDelay leaves the rest of a second for the log or a flush to finish.
	noSyncDelay = 700 * time.Millisecond
	// frameBytes is a full request. A frame stops a sector short, for its header.
	frameBytes = vfs.MaxRequestBytes
	// For eagerFor after a durable write, the log keeps up with the others, so that
	// the next durable write does not have to carry them.
	eagerFor = 2 * time.Second

	// Gathering ends when no writer has come for gatherPatience, which is far less
	// than a device write, or after gatherSpins, since virtual time stands still.
	gatherPatience = 60 * time.Microsecond
	gatherSpins    = 1000

	noFileRetry = 250 * time.Millisecond
)

// logger is the state of the goroutine that writes the log.
type logger struct {
	*Pipeline
	writer     *wal.Writer
	pieces     [][]byte
	writers    int // that were committing durably at the last write
	eagerUntil time.Time
}

func (p *Pipeline) runLog(ctx context.Context) {
	defer close(p.stopped)
	l := &logger{Pipeline: p, writer: wal.NewWriter(logFiles{p}, p.tree.Manifest().StoreID)}
	defer func() { _ = l.writer.Close() }() // every write to its files was durable
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for ctx.Err() == nil {
		p.mu.Lock()
		l.gather()
		b, wait := l.choose(time.Now())
		l.setFlushAwaited(b == nil && l.awaited())
		if b != nil {
			l.write(ctx, b)
		}
		p.mu.Unlock()
		if b != nil {
			continue
		}
		var due <-chan time.Time
		if wait > 0 {
			timer.Reset(wait)
			due = timer.C
		}
		select {
		case <-p.logWork:
		case <-due:
		case <-ctx.Done():
		}
	}
}

// gather lets the writers that the last write released join the next one. Without
// it they split into two groups that take turns, and each waits twice as long.
func (l *logger) gather() {
	var lastArrival time.Time
	for spin, seen := 0, 0; l.arrivals > 0 && l.arrivals < l.writers && spin < gatherSpins; spin++ {
		if now := time.Now(); l.arrivals != seen {
			seen, lastArrival = l.arrivals, now
		} else if now.Sub(lastArrival) > gatherPatience {
			return
		}
		l.mu.Unlock()
		runtime.Gosched()
		l.mu.Lock()
	}
}

// choose returns the memtable to log from now, or else how long until it should
// look again; 0 is until something changes.
func (l *logger) choose(now time.Time) (*buffer, time.Duration) {
	if l.awaited() {
		l.eagerUntil = now.Add(eagerFor)
	}
	// The log has no gaps, so it cannot pass a memtable that is left to its flush.
	blocked := l.logTrouble != nil
	var untilDue time.Duration // of the oldest memtable whose flush may yet end in time
	for _, b := range l.buffers {
		switch {
		case b.Last() <= l.durable:
		case b == l.active:
			chosen, wait := l.chooseActive(b, now, blocked)
			return chosen, cmp.Or(untilDue, wait)
		case blocked || l.leftToFlush(b):
			blocked = true
		case l.graceLeft(b, now) > 0:
			blocked, untilDue = true, l.graceLeft(b, now)
		default:
			return b, 0
		}
	}
	return nil, untilDue
}

// awaited reports whether anyone is waiting for a write to be durable.
func (l *logger) awaited() bool { return l.wanted > l.durable }

// leftToFlush reports whether a sealed memtable is never logged. An earlier
// Open's log holds a recovered one, and this one cannot continue that.
func (l *logger) leftToFlush(b *buffer) bool { return b.recovered || l.flushIsQuicker(b) }

// flushIsQuicker reports whether b has so much to log that a flush is the better way. It is not
// if someone is waiting, and that flush would have to wait for earlier ones.
func (l *logger) flushIsQuicker(b *buffer) bool {
	mustQueue := b != l.buffers[0] && l.buffers[0].Last() <= l.durable
	if l.awaited() && mustQueue {
		return false
	}
	return l.isBulk(b)
}

// graceLeft returns for how much longer a sealed memtable's flush may make logging it needless.
func (l *logger) graceLeft(b *buffer, now time.Time) time.Duration {
	if l.awaited() || l.cannotFlush.Load() {
		return 0
	}
	return b.unloggedSince.Add(noSyncDelay).Sub(now)
}

// chooseActive is choose for the memtable that is being written.
func (l *logger) chooseActive(b *buffer, now time.Time, blocked bool) (*buffer, time.Duration) {
	if wait := b.unloggedSince.Add(noSyncDelay).Sub(now); wait > 0 && !l.awaited() {
		eager := now.Before(l.eagerUntil) && b.Unlogged() >= frameBytes
		if eager && !blocked {
			return b, 0
		}
		return nil, wait
	}
	// It is due.
	onlyFlushWorks := l.logTrouble != nil && !l.cannotFlush.Load()
	largeAndBlocked := blocked && l.isBulk(b)
	switch {
	case l.flushIsQuicker(b) || largeAndBlocked || onlyFlushWorks:
		l.seal()
	case !blocked:
		return b, 0
	}
	return nil, 0
}

// write logs one frame. It requires mu, and releases it for the I/O.
func (l *logger) write(ctx context.Context, b *buffer) {
	var first, last keys.Seq
	l.pieces, first, last = b.TakeUnlogged(l.pieces[:0], frameBytes-vfs.SectorBytes)
	group := l.arrivals
	if b.Unlogged() == 0 {
		b.unloggedSince, l.arrivals = time.Time{}, 0
	}
	if !l.awaited() && !l.overdue.Load() {
		ctx = ratelimit.WithClass(ctx, ratelimit.Flush)
	}
	b.Ref()
	defer b.Unref()
	for l.durable < last {
		flushed := l.flushed
		l.turn.beginWrite()
		l.mu.Unlock()
		start := time.Now()
		size, err := l.writer.Append(ctx, first, last, l.pieces, flushed)
		shortage := errors.Is(err, wal.ErrNoFile) && (errors.Is(err, errNoLogRoom) || l.tree.Volumes.Shortage(ctx, err))
		l.mu.Lock()
		l.turn.logging = false
		if err == nil {
			l.logTrouble, l.writers = nil, group+l.arrivals
			l.logged(b, last, size)
			l.giveTurn(ctx, time.Since(start))
			return
		}
		l.turn.end()
		l.logTrouble = err
		if ctx.Err() != nil {
			return
		}
		if !shortage {
			l.fail(fmt.Errorf("writing the log: %w", err))
			l.broadcast()
			return
		}
		// A flush may manage what the log cannot.
		l.seal()
		l.broadcast()
		pause, cancel := context.WithTimeout(ctx, noFileRetry)
		_ = l.await(pause, func() bool { return l.durable >= last }, func() error { return nil })
		cancel()
	}
	l.logTrouble = nil
}

func (l *logger) logged(b *buffer, last keys.Seq, size int64) {
	l.LogWrites.Add(1)
	l.LogBytes.Add(size)
	// Small frames are mostly padding, so the log can outgrow its memtable.
	b.logBytes += size
	if b == l.active && b.logBytes >= min(l.memtableBytes(), l.Limits().Log.MemtableBytes) {
		l.seal()
	}
	l.advance(last)
}
