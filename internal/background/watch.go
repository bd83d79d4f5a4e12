package background

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/commit"
	"github.com/sluice/sluice/internal/manifest"
	"github.com/sluice/sluice/internal/tree"
	"github.com/sluice/sluice/internal/volume"
	"github.com/sluice/sluice/vfs"
)

const (
	watchEvery = 200 * time.Millisecond
	// Bandwidth counts as spare once flushes have taken under this part of it for spareAfter.
	spareShare, spareAfter = 6, time.Second
	// stallAfter is far longer than any provider's throttling.
	stallAfter = 5 * time.Second

	ballastShare, maxBallastBytes = 32, 8 << 20
)

// runWatch keeps the writers and the limiters informed, and tells the operator of
// trouble. It never waits long for a volume.
func (w *Worker) runWatch(ctx context.Context) {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	stalled, full := map[*volume.Volume]bool{}, false
	var flushed []int64 // totals at the last few ticks
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		brief, cancel := context.WithTimeout(ctx, watchEvery)
		_ = w.tree.Volumes.Refresh(brief) // a volume that fails here fails where it matters too
		cancel()
		w.tune()

		busy, total := w.writes.Busy(), int64(0)
		for _, v := range w.tree.Volumes.All {
			v.Limiter.SetUrgent(busy)
			stats := v.Limiter.Stats()
			if v.TakesTables {
				total += stats.Flush.WriteBytes
			}
			if now := stats.OldestInFlight >= stallAfter; now && !stalled[v] {
				w.log.Warn("volume has stalled", "dir", v.Dir, "waiting", stats.OldestInFlight)
			} else if !now && stalled[v] {
				w.log.Info("volume is answering again", "dir", v.Dir)
			}
			stalled[v] = stats.OldestInFlight >= stallAfter
		}
		flushed = append(flushed[max(0, len(flushed)-int(spareAfter/watchEvery)):], total)
		_, bandwidth := w.tree.Volumes.TableRoom()
		bandwidth = cmp.Or(bandwidth, commit.AssumedBytesPerSec)
		w.spare.Store(!busy && float64(total-flushed[0])*spareShare < float64(bandwidth)*spareAfter.Seconds())

		now := errors.Is(w.writes.Err(), vfs.ErrNoSpace)
		if now && !full {
			w.log.Warn("disk is full: values are refused until space is freed", "dir", w.tree.Volumes.Home.Dir)
		} else if !now && full {
			w.log.Info("disk has space again", "dir", w.tree.Volumes.Home.Dir)
		}
		full = now
	}
}

// runChores does the small jobs that may wait for a volume.
func (w *Worker) runChores(ctx context.Context) {
	codec := w.tree.Env.Codec
	for {
		select {
		case <-w.tree.Discarded():
			w.tree.EmptyTrash(ctx)
			_ = w.tree.Volumes.Refresh(ctx)
			w.tree.Env.Cache.Tidy()
		case <-w.flushedOne:
			if w.writes.Err() == nil {
				w.tree.Volumes.HoldBallast(ctx, min(w.tree.Env.Arena.Limit()/ballastShare, maxBallastBytes))
			}
			w.tree.Env.Cache.Tidy()
		case <-codec.Sampled():
			if book := codec.Review(); book != nil {
				err := w.tree.Apply(ctx, tree.Edit{Change: func(m *manifest.Manifest) { m.Books = append(m.Books, book) }})
				if err == nil {
					err = codec.AddBook(book)
				}
				if err != nil {
					w.writes.Fail(err)
				}
			}
		case <-ctx.Done():
			return
		}
	}
}

// dropLog removes a log that tables have made needless, and saves what the limiters
// have learned. If it fails, the next Open finds nothing to replay.
func (w *Worker) dropLog(ctx context.Context) {
	old := w.tree.Manifest()
	now := old.Clone()
	if w.tree.Volumes.Stamp(now); len(old.Logs) == 0 && slices.Equal(old.Volumes, now.Volumes) {
		return
	}
	once, cancel := context.WithCancel(ctx)
	cancel() // do not wait for a shortage to pass
	if w.tree.Apply(once, tree.Edit{Change: func(m *manifest.Manifest) { m.Logs = nil }}) == nil {
		w.tree.Volumes.RemoveLogs(ctx, old)
	}
}
