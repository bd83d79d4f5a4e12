package background

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db/internal/pressure"
	"github.com/sluice/sluice/db/internal/tree"
)

// freeingTime is how long after a merge its inputs are taken to be gone.
const freeingTime = time.Second

// reviews is what the worker gathers for the pressure policy.
type reviews struct {
	reviewing sync.Mutex
	recent    pressure.Activity
	overflow  overflow

	incomingRuns  atomic.Int64
	incomingBytes atomic.Int64
	merging       atomic.Int64 // merges that are running
	lastMergeEnd  atomic.Pointer[time.Time]
	garbageBytes  atomic.Int64
	stale         atomic.Bool // the watch has slept since free space was measured
}

// Review asks the pressure policy anew, and passes its answer to the writers, the volumes and the limiters.
func (w *Worker) Review() {
	w.reviewing.Lock()
	defer w.reviewing.Unlock()
	v, running, err := w.tree.TablesAndMerges()
	if err != nil {
		return
	}
	defer w.tree.Drop(v)
	moments := w.tree.Moments(0)
	tables := w.describeTables(v, running, moments)
	w.garbageBytes.Store(tables.Garbage())

	limits := pressure.Decide(w.describeStore(v, tables, moments[0]))
	w.writes.SetLimits(limits)
	for i, volume := range w.tree.Volumes.All {
		volume.Keep(limits.Keep[i].Bytes, limits.Keep[i].LogBytes)
		volume.Limiter.SetUrgent(limits.UsersWait)
	}
}

// describeStore requires w.reviewing.
func (w *Worker) describeStore(v *tree.Version, tables *compaction.Tree, oldest tree.Moment) *pressure.Store {
	volumes := w.tree.Volumes
	s := &pressure.Store{
		Tree:              pressure.TreeOf(tables, v.Bytes),
		Processors:        runtime.GOMAXPROCS(0),
		Recent:            w.recent,
		MemoryBytes:       w.tree.Env.Arena.Limit(),
		BallastBytes:      volumes.BallastBytes(),
		ManifestBytes:     v.Manifest.NextBytes(),
		ManifestRoomBytes: v.Manifest.RoomBytes(),
		SnapshotAge:       time.Duration(w.tree.Clock.Horizon().Now - oldest.Now),
		MergeHasSpace:     w.mergeHasSpace(),
		ShortfallBytes:    w.writes.Limits().ShortfallBytes,
	}
	for _, f := range v.Manifest.Logs {
		s.LogBytes += f.Bytes
	}
	for _, volume := range volumes.All {
		// A mode that enforces no bandwidth leaves it to the volume, which flushes no faster for that.
		io := volume.Limiter.Stats()
		bytesPerSec, iops := cmp.Or(max(io.Effective.BytesPerSec, 0), io.Budget.BytesPerSec), cmp.Or(max(io.Effective.IOPS, 0), io.Budget.IOPS)
		s.Volumes = append(s.Volumes, pressure.Volume{
			FreeBytes: volume.FreeBytes(), BytesPerSec: bytesPerSec, IOPS: iops,
			TakesTables: volume.TakesTables, TakesLog: volume == volumes.Log,
		})
	}
	return s
}

func (w *Worker) mergeHasSpace() bool {
	if w.merging.Load() > 0 {
		return true
	}
	end := w.lastMergeEnd.Load()
	return end != nil && time.Since(*end) < freeingTime
}

// Edited tells the writers and the picker at once that tables have come or gone.
func (w *Worker) Edited() {
	w.reviewing.Lock()
	w.overflow = overflow{}
	w.reviewing.Unlock()
	w.Review()
	w.pickAgain.Ring()
	w.checkBallast.Ring()
}

// AddIncomingRuns counts runs that an ingest has written, or with a negative number, has committed or dropped.
func (w *Worker) AddIncomingRuns(n int) {
	w.incomingRuns.Add(int64(n))
	w.tree.NoteUse()
	w.Review()
}

// AddIncomingBytes is AddIncomingRuns for bytes. They count from the next review.
func (w *Worker) AddIncomingBytes(n int64) { w.incomingBytes.Add(n) }

// Wake brings the limits up to date if the store has been idle. Otherwise it costs one load.
func (w *Worker) Wake(ctx context.Context) {
	if !w.stale.Load() {
		return
	}
	ctx, end, err := w.join(ctx)
	if err != nil {
		return // the caller's next step will say why
	}
	defer end()
	w.measure(ctx)
}

// measure reads the volumes' free space, and reviews. It never waits long for a volume.
func (w *Worker) measure(ctx context.Context) {
	brief, cancel := context.WithTimeout(ctx, watchEvery)
	defer cancel()
	_ = w.tree.Volumes.Refresh(brief) // a volume that fails here fails where it matters too
	w.Review()
	if ctx.Err() == nil {
		w.stale.Store(false)
	}
}
