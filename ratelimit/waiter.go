package ratelimit

import (
	"sync"

	"github.com/sluice/sluice/internal/alarm"
)

// waiter is a request in the queue.
type waiter struct {
	cost       amounts
	write      bool
	flow       *node // nil once it has left the queue
	prev, next *waiter
	granted    chan struct{}
	waited     waits // the gate's total when it left the queue
	pooled     bool
}

var waiters = sync.Pool{New: func() any {
	return &waiter{granted: make(chan struct{}, 1), pooled: true}
}}

func newWaiter(cost amounts) *waiter {
	if alarm.Virtual() { // a channel cannot enter or leave a synctest bubble
		return &waiter{cost: cost, granted: make(chan struct{}, 1)}
	}
	w := waiters.Get().(*waiter)
	w.cost = cost
	return w
}

func (w *waiter) queued() bool { return w.flow != nil }

func (w *waiter) release() {
	select {
	case <-w.granted: // it was granted as its context ended
	default:
	}
	if w.pooled {
		waiters.Put(w)
	}
}
