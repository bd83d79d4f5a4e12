package alarm

import (
	"sync"
	"time"
)

// linger is how long an unused Timer keeps its descriptor: long enough that
// steady use never reopens it.
const linger = 100 * time.Millisecond

// Virtual reports whether the caller is inside a testing/synctest bubble. Timers
// and channels made there must not be kept for callers outside it.
func Virtual() bool {
	now := time.Now()
	return now == now.Round(0) //nolint:staticcheck // == sees the monotonic reading, which a bubble's clock lacks
}

// Timer calls a function after a delay, in a goroutine of its own. It is safe
// for concurrent use, and gives up its descriptor soon after its last use.
type Timer struct {
	fire func()

	mu      sync.Mutex
	real    *time.Timer
	virtual *time.Timer
	waker   *waker      // nil while no descriptor is held
	reaper  *time.Timer // closes waker
	due     time.Time
}

// NewTimer returns a stopped Timer that calls fire.
func NewTimer(fire func()) *Timer {
	return &Timer{fire: fire}
}

// Reset schedules the call for d from now, in place of any that is pending.
func (t *Timer) Reset(d time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if Virtual() {
		t.stopLocked()
		t.virtual = time.AfterFunc(d, t.fire)
		return
	}
	if t.real == nil {
		t.real = time.AfterFunc(d, t.fire)
	} else {
		t.real.Reset(d)
	}
	t.due = time.Now().Add(d)
	if t.waker == nil {
		if t.waker = openWaker(); t.waker == nil {
			return
		}
		t.reaper = time.AfterFunc(linger, t.reap)
	}
	t.waker.set(d)
}

// Stop cancels the pending call, if it has not begun, and closes the descriptor.
// The Timer may be Reset again.
func (t *Timer) Stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopLocked()
}

func (t *Timer) stopLocked() {
	if t.real != nil {
		t.real.Stop()
	}
	if t.virtual != nil && Virtual() {
		t.virtual.Stop()
	}
	t.closeWakerLocked()
}

func (t *Timer) reap() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if left := linger + time.Until(t.due); left > 0 && t.waker != nil {
		t.reaper.Reset(left)
		return
	}
	t.closeWakerLocked()
}

func (t *Timer) closeWakerLocked() {
	if t.waker != nil {
		t.reaper.Stop()
		t.waker.close()
		t.waker = nil
	}
}
