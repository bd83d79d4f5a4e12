package tree

import (
	"runtime"
	"sync/atomic"
	"time"
)

// Go's scheduler has no priorities, and lets a goroutine that never blocks run for 10 ms at a time. Behind
// twenty readers that hit memory, a merge would wait 100 ms after each write, and fall ever further behind.
// So readers yield now and then while there is background work, and that work yields only as much as it can afford.

// readsPerYield is about 0.3 ms of Gets from the page cache.
const readsPerYield = 32

type processors struct {
	jobs atomic.Int32 // flushes and merges that are running
}

// BeginJob says that a flush or merge wants processor time, until EndJob.
func (t *Tree) BeginJob() { t.jobs.Add(1) }

// EndJob ends a BeginJob.
func (t *Tree) EndJob() { t.jobs.Add(-1) }

// ReaderTurn counts what a processor has done for readers. The zero value is ready.
type ReaderTurn int

// Spend counts work that takes about as long as so many Gets, and yields if the turn is over and t has jobs.
func (r *ReaderTurn) Spend(t *Tree, gets int) {
	if *r += ReaderTurn(gets); *r < readsPerYield {
		return
	}
	*r = 0
	if t.jobs.Load() > 0 {
		runtime.Gosched()
	}
}

// JobTurn lets a job yield, and keeps at least half of a processor for it. The zero value is ready.
type JobTurn struct{ until time.Time }

// Yield yields, unless the job has not yet run for as long as the last yield took.
func (j *JobTurn) Yield() {
	start := time.Now()
	if start.Before(j.until) {
		return
	}
	runtime.Gosched()
	j.until = start.Add(2 * time.Since(start))
}
