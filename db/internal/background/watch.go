package background

import (
	"context"
	"errors"
	"time"

	"github.com/sluice/sluice/db/internal/pressure"
	"github.com/sluice/sluice/db/internal/volume"
	"github.com/sluice/sluice/internal/alarm"
	"github.com/sluice/sluice/sstable"
	"github.com/sluice/sluice/vfs"
)

const (
	watchEvery = 200 * time.Millisecond
	// recentTicks make up the second over which activity is measured.
	recentTicks = int(time.Second / watchEvery)
	// ticksPerPick is how soon the picker notices expiry, extra reads and released snapshots.
	ticksPerPick = 2
	// stallAfter is far longer than any provider's throttling.
	stallAfter = 5 * time.Second
)

// watch is the state of the goroutine that keeps the pressure policy and the picker informed,
// and tells the operator of trouble. It ticks only while the store is in use.
type watch struct {
	*Worker
	history []totals // at the last few ticks
	stalled map[*volume.Volume]bool
	full    bool
}

// totals is what a store had done by one time.
type totals struct {
	commits, gets, scans    int64
	blockMisses, extraReads int64
	requests                int64
	flushBytes, mergeBytes  int64
}

func (w *Worker) runWatch(ctx context.Context) {
	s := &watch{Worker: w, history: []totals{{}}, stalled: map[*volume.Volume]bool{}}
	for tick := 1; alarm.Sleep(ctx, watchEvery) == nil; tick++ {
		s.noteActivity()
		w.measure(ctx)
		w.writes.ManifestTrouble(w.tree.Shortage())
		w.checkBallast.Ring()
		w.warm.Review(w.writes.Limits().ValueBytes)
		s.report()
		if s.idle() {
			s.sleep(ctx)
			w.pickAgain.Ring()
		} else if tick%ticksPerPick == 0 {
			w.pickAgain.Ring()
		}
	}
}

func (w *watch) totals() totals {
	blocks := w.tree.Env.Blocks
	t := totals{
		commits: w.writes.Commits.Load(), gets: w.reads.Gets.Load(), scans: w.reads.Scans.Load(),
		blockMisses: blocks.Reads(sstable.Volume), extraReads: blocks.ExtraReads.Load(),
	}
	for _, v := range w.tree.Volumes.All {
		io := v.Limiter.Stats()
		t.requests += io.Total().Requests
		if v.TakesTables {
			t.flushBytes += io.Flush.WriteBytes
			t.mergeBytes += io.Compaction.ReadBytes + io.Compaction.WriteBytes
		}
	}
	return t
}

func (w *watch) noteActivity() {
	now := w.totals()
	w.history = append(w.history[max(0, len(w.history)-recentTicks):], now)
	then := w.history[0]
	w.reviewing.Lock()
	defer w.reviewing.Unlock()
	w.recent = pressure.Activity{
		Measured:         true,
		FlushBytesPerSec: now.flushBytes - then.flushBytes, MergeBytesPerSec: now.mergeBytes - then.mergeBytes,
		Gets: now.gets - then.gets, Scans: now.scans - then.scans, Commits: now.commits - then.commits,
		BlockMisses: now.blockMisses - then.blockMisses, ExtraReads: now.extraReads - then.extraReads,
		WritersWaited: w.writes.WritersWaited(),
	}
}

func (w *watch) report() {
	for _, v := range w.tree.Volumes.All {
		waiting := v.Limiter.Stats().OldestInFlight
		stalled := waiting >= stallAfter
		if stalled && !w.stalled[v] {
			w.log.Warn("volume has stalled", "dir", v.Dir, "waiting", waiting)
		} else if !stalled && w.stalled[v] {
			w.log.Info("volume is answering again", "dir", v.Dir)
		}
		w.stalled[v] = stalled
	}
	full := errors.Is(w.writes.Err(), vfs.ErrNoSpace)
	if full && !w.full {
		w.log.Warn("disk is full: values are refused until space is freed", "dir", w.tree.Volumes.Home.Dir)
	} else if !full && w.full {
		w.log.Info("disk has space again", "dir", w.tree.Volumes.Home.Dir)
	}
	w.full = full
}
