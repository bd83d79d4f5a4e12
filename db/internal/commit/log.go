package commit

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/db/internal/volume"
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
	// bulkShare: a backlog of this part of a memtable is flushed instead of logged.
	bulkShare = 4
	// A file holds this part of the memory, so that a few cover a memtable.
	logFileShare, maxLogFileBytes = 32, 16 << 20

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

// logFileBytes is the size to which the log's files grow. They are kept until Close, so on a full disk they stay small.
func (p *Pipeline) logFileBytes() int64 {
	size := min(p.memory.limit/logFileShare, maxLogFileBytes)
	if p.tree.Volumes.Log.TakesTables {
		size = min(size, p.limits.conditions.Load().RoomBytes/roomShare)
	}
	return size
}

func (p *Pipeline) runLog(ctx context.Context) {
	defer close(p.stopped)
	l := &logger{Pipeline: p, writer: wal.NewWriter(logFiles{p.tree}, p.tree.Manifest().StoreID, p.logFileBytes)}
	defer func() { _ = l.writer.Close() }() // every write to its files was durable
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for ctx.Err() == nil {
		p.mu.Lock()
		l.gather()
		b, wait := l.choose(time.Now())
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
	waiting := l.wanted > l.durable
	if waiting {
		l.eagerUntil = now.Add(eagerFor)
	}
	blocked := l.logTrouble != nil // or, below, by an earlier memtable that is left to its flush
	for _, b := range l.buffers {
		if b.Last() <= l.durable {
			continue
		}
		bulk := b.Unlogged()*bulkShare >= l.limits.memtableBytes.Load() && l.flushTrouble == nil
		if b != l.active {
			if blocked = blocked || bulk || b.recovered || !waiting && l.flushTrouble == nil && now.Before(b.unloggedSince.Add(noSyncDelay)); !blocked {
				return b, 0
			}
			continue
		}
		wait := b.unloggedSince.Add(noSyncDelay).Sub(now)
		switch due := waiting || wait <= 0; {
		case due && (bulk || l.logTrouble != nil) && l.flushTrouble == nil:
			l.seal()
		case due && !blocked, !blocked && b.Unlogged() >= frameBytes && now.Before(l.eagerUntil):
			return b, 0
		case !due:
			return nil, wait
		}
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
	if l.wanted <= l.durable {
		ctx = ratelimit.WithClass(ctx, ratelimit.Flush)
	}
	b.Ref()
	defer b.Unref()
	for l.durable < last {
		flushed := l.flushed
		l.mu.Unlock()
		size, err := l.writer.Append(ctx, first, last, l.pieces, flushed)
		shortage := errors.Is(err, wal.ErrNoFile) && l.tree.Volumes.Shortage(ctx, err)
		l.mu.Lock()
		if err == nil {
			l.logTrouble, l.writers = nil, group+l.arrivals
			l.logged(b, last, size)
			return
		}
		if l.logTrouble = err; ctx.Err() != nil {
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
	if b.logBytes += size; b == l.active && b.logBytes >= l.limits.memtableBytes.Load() {
		l.seal()
	}
	l.advance(last)
}

// logFiles is wal.Files for a tree.
type logFiles struct{ *tree.Tree }

func (t logFiles) Create(ctx context.Context) (uint64, vfs.File, error) {
	num := t.Volumes.NewFileNum()
	f, err := t.Volumes.Log.Create(ctx, num, volume.LogExt, vfs.SyncEachWrite)
	return num, f, err
}

func (t logFiles) Record(ctx context.Context, files []wal.File) error {
	log := t.Volumes.Log
	if err := log.FS.SyncDir(ctx, log.Dir); err != nil {
		return err
	}
	return t.Apply(ctx, tree.Edit{Change: func(m *manifest.Manifest) { m.LogVolume, m.Logs = log.ID, files }})
}

func (t logFiles) Discard(num uint64) {
	log := t.Volumes.Log
	_ = log.FS.Remove(context.Background(), log.Path(num, volume.LogExt)) // or else at the next Open
}
