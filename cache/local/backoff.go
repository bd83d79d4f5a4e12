package local

import (
	"sync/atomic"
	"time"
)

// A disk that fails is left alone for a time that doubles with each further failure.
const minPause, maxPause = 25 * time.Millisecond, 10 * time.Second

// backoff is safe for concurrent use, and sets no timer.
type backoff struct{ last atomic.Pointer[pause] }

type pause struct {
	start  time.Time
	length time.Duration
}

func (p *pause) running() bool { return p != nil && time.Since(p.start) < p.length }

func (b *backoff) waiting() bool { return b.last.Load().running() }

// failed starts a pause. It reports true once in a run of failures, when they have lasted long enough to tell of.
func (b *backoff) failed() (persistent bool) {
	const worthTelling = 4 * minPause
	last := b.last.Load()
	if last.running() { // the calls that were in flight together count once
		return false
	}
	next := &pause{time.Now(), minPause}
	if last != nil {
		next.length = min(2*last.length, maxPause)
	}
	return b.last.CompareAndSwap(last, next) && next.length == worthTelling
}

func (b *backoff) succeeded() {
	if b.last.Load() != nil {
		b.last.Store(nil)
	}
}
