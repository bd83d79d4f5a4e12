package tree

import (
	"runtime"
	"sync/atomic"
	"time"
)

// Go's scheduler has no priorities, and lets a goroutine that never blocks run for 10 ms at a time. Behind
// twenty readers that hit memory, a flush or merge would wait 100 ms for each turn, and fall ever further behind.
// So a job yields only as much as it can afford, and while it is kept waiting that long, readers yield too.
const (
	longYield = 30 * time.Millisecond
	// reliefTime is for how long readers then yield. That adds to their latency, so it must be asked for again.
	reliefTime = time.Second
	// readsPerYield is about 0.3 ms of Gets from the page cache.
	readsPerYield = 32
)

type processors struct {
	starvedAt atomic.Pointer[time.Time] // nil unless a job has lately waited long for a processor
}

// JobTurn lets a flush or merge yield, and keeps at least half of a processor for it. The zero value is ready.
type JobTurn struct{ until time.Time }

// Yield yields, unless the job has not yet run for as long as the last yield took.
func (j *JobTurn) Yield(t *Tree) {
	start := time.Now()
	if start.Before(j.until) {
		return
	}
	runtime.Gosched()
	now := time.Now()
	j.until = now.Add(now.Sub(start))
	if now.Sub(start) >= longYield {
		t.starvedAt.Store(new(now))
	}
}

// ReaderTurn counts what a processor has done for readers. The zero value is ready.
type ReaderTurn int

// Spend counts work that takes about as long as so many Gets, and yields if the turn is over and a job needs that.
func (r *ReaderTurn) Spend(t *Tree, gets int) {
	*r += ReaderTurn(gets)
	if *r < readsPerYield {
		return
	}
	*r = 0
	switch at := t.starvedAt.Load(); {
	case at == nil:
	case time.Since(*at) < reliefTime:
		runtime.Gosched()
	default:
		t.starvedAt.CompareAndSwap(at, nil)
	}
}
