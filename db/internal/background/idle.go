package background

import (
	"context"
	"math"
	"time"
)

// fullRecheck is how soon an idle store notices that a full disk has room for its merges again.
const fullRecheck = 5 * time.Second

// idle reports whether nothing has happened for a second, and nothing is due to.
func (w *watch) idle() bool {
	if len(w.history) <= recentTicks || w.history[0] != w.history[recentTicks] {
		return false
	}
	for _, v := range w.tree.Volumes.All {
		if v.Limiter.Stats().OldestInFlight > 0 {
			return false
		}
	}
	if w.writes.Refusal() != nil { // it will flush and merge no more
		return true
	}
	return w.calls.Load() == 0 && !w.mergeHasSpace() && !w.writes.Pending().Writes && w.noMergeWanted()
}

// sleep returns when the store is next used, or when time alone gives it work.
func (w *watch) sleep(ctx context.Context) {
	used := w.tree.NextUse()
	if !w.idle() { // a use that came just too early to signal
		return
	}
	var due <-chan time.Time
	if wait, ok := w.untilWork(); ok {
		timer := time.NewTimer(wait)
		defer timer.Stop()
		due = timer.C
	}
	w.stale.Store(true)
	select {
	case <-used:
	case <-due:
	case <-ctx.Done():
	}
	w.history = w.history[recentTicks:] // so that the picker has a second to find any work
}

// untilWork returns how long it is until a merge may be wanted though nobody uses the store, if ever.
func (w *watch) untilWork() (wait time.Duration, ok bool) {
	const never = time.Duration(math.MaxInt64)
	wait = never
	if w.full {
		wait = fullRecheck
	}
	w.reviewing.Lock()
	if o := w.overflow; o.mergeBytes > 0 && o.tooLarge() > 0 {
		wait = min(wait, o.pause-time.Since(o.at))
	}
	w.reviewing.Unlock()
	// A deadline that passed a moment ago may have come after the picker last looked.
	now := w.tree.Clock.Horizon().Now
	for _, table := range w.tree.Manifest().Tables() {
		for _, deadline := range table.Deadlines {
			if deadline > now-int64(time.Second) {
				wait = min(wait, time.Duration(deadline-now))
			}
		}
	}
	return wait, wait != never
}
