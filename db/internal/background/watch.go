package background

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sluice/sluice/db/internal/commit"
	"github.com/sluice/sluice/db/internal/volume"
	"github.com/sluice/sluice/sstable"
	"github.com/sluice/sluice/vfs"
)

const (
	watchEvery = 200 * time.Millisecond
	// Bandwidth counts as spare once flushes have taken under this part of it for spareAfter.
	spareShare, spareAfter = 6, time.Second
	// Scans count as waiting for merges once this part of their reads is of runs that a merge would remove.
	taxedShare = 3
	// stallAfter is far longer than any provider's throttling.
	stallAfter = 5 * time.Second
)

// watch is the state of the goroutine that keeps the writers, the picker and the
// limiters informed, and tells the operator of trouble. It never waits long for a volume.
type watch struct {
	*Worker
	recent  []activity // at the last few ticks
	stalled map[*volume.Volume]bool
	full    bool
}

// activity is a store's totals at one time.
type activity struct{ flushBytes, commits, reads, misses, tolls int64 }

func (w *Worker) runWatch(ctx context.Context) {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	s := &watch{Worker: w, recent: []activity{{}}, stalled: map[*volume.Volume]bool{}}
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
		s.shareBandwidth()
		s.report()
	}
}

// shareBandwidth tells the limiters whether users are waiting for merges, and the picker whether
// to merge more than it must: only with bandwidth to spare, and for readers or in a lull.
func (w *watch) shareBandwidth() {
	env, then := w.tree.Env, w.recent[0]
	now := activity{commits: w.writes.Commits.Load(), reads: w.reads(), misses: env.Blocks.Reads(sstable.Volume), tolls: env.Blocks.TollReads.Load()}
	busy, taxed := w.writes.Busy(), (now.tolls-then.tolls)*taxedShare > now.misses-then.misses
	for _, v := range w.tree.Volumes.All {
		if v.Limiter.SetUrgent(busy || taxed); v.TakesTables {
			now.flushBytes += v.Limiter.Stats().Flush.WriteBytes
		}
	}
	w.recent = append(w.recent[max(0, len(w.recent)-int(spareAfter/watchEvery)):], now)
	then = w.recent[0]
	_, bandwidth := w.tree.Volumes.TableRoom()
	idle := float64(now.flushBytes-then.flushBytes)*spareShare < float64(cmp.Or(bandwidth, commit.AssumedBytesPerSec))*spareAfter.Seconds()
	w.spare.Store(idle && !busy && (now.reads > then.reads || now.commits == then.commits))
}

func (w *watch) report() {
	for _, v := range w.tree.Volumes.All {
		waiting := v.Limiter.Stats().OldestInFlight
		if stalled := waiting >= stallAfter; stalled && !w.stalled[v] {
			w.log.Warn("volume has stalled", "dir", v.Dir, "waiting", waiting)
		} else if !stalled && w.stalled[v] {
			w.log.Info("volume is answering again", "dir", v.Dir)
		}
		w.stalled[v] = waiting >= stallAfter
	}
	full := errors.Is(w.writes.Err(), vfs.ErrNoSpace)
	if full && !w.full {
		w.log.Warn("disk is full: values are refused until space is freed", "dir", w.tree.Volumes.Home.Dir)
	} else if !full && w.full {
		w.log.Info("disk has space again", "dir", w.tree.Volumes.Home.Dir)
	}
	w.full = full
}
