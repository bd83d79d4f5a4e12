package commit

import (
	"time"

	"github.com/sluice/sluice/internal/keys"
)

// overdueAfter leaves the log, which starts at noSyncDelay, a moment at its usual priority.
// From then on the store's writes go ahead of its reads, so that they are durable within about a second.
const overdueAfter = noSyncDelay + 50*time.Millisecond

// arrival says when the write that follows a sequence number was made.
type arrival struct {
	after keys.Seq
	at    time.Time
}

// noteArrival records that the writes after seq are being made now. It requires p.mu.
func (p *Pipeline) noteArrival(after keys.Seq, now time.Time) {
	p.undurable = append(p.undurable, arrival{after, now})
	if !p.overdueTimerSet {
		p.checkOverdue()
	}
}

// forgetDurable drops the arrivals whose writes are all durable. It requires p.mu.
func (p *Pipeline) forgetDurable() {
	n := 0
	for n+1 < len(p.undurable) && p.undurable[n+1].after <= p.durable {
		n++
	}
	if p.durable >= p.last {
		n = len(p.undurable)
	}
	p.undurable = append(p.undurable[:0], p.undurable[n:]...)
	if p.overdue.Load() {
		p.checkOverdue()
	}
}

// setFlushAwaited says whether durable writers are waiting for a flush, in place of the log. It requires p.mu.
func (p *Pipeline) setFlushAwaited(awaited bool) {
	if p.flushAwaited != awaited {
		p.flushAwaited = awaited
		p.checkOverdue()
	}
}

func (p *Pipeline) onOverdueTimer() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.overdueTimerSet = false
	p.checkOverdue()
}

// checkOverdue tells the limiters whether the oldest write that is not durable has waited too long,
// or writers are waiting for a flush or for CommitTables.
// If it has not yet, it sets the timer for when it will have. It requires p.mu.
func (p *Pipeline) checkOverdue() {
	overdue := false
	if len(p.undurable) > 0 {
		left := overdueAfter - time.Since(p.undurable[0].at)
		overdue = left <= 0
		if !overdue && !p.overdueTimerSet {
			p.overdueTimerSet = true
			p.overdueTimer.Reset(left)
		}
	}
	overdue = overdue || p.gated || p.flushAwaited
	if p.overdue.Swap(overdue) != overdue {
		for _, v := range p.tree.Volumes.All {
			v.Limiter.SetOverdue(overdue)
		}
	}
}
