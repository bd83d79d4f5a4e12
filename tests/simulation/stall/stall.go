// Package stall stands in for a scheduler that can stop a goroutine anywhere. In virtual
// time, code between two waits takes no time, and so hardly ever races with other code.
// The simulation builds the engine with a call of Maybe before each statement, and with
// these locks, whose waiters let virtual time pass. The product never imports it.
package stall

import (
	"math/rand/v2"
	"sync/atomic"
	"time"
)

// MaxSites bounds the numbers of the statements.
const MaxSites = 1 << 14

// callsPerStall is how many calls in all pass between two stalls of one site.
const callsPerStall = 1 << 17

var (
	calls     atomic.Int64
	siteCalls [MaxSites]atomic.Int64
)

// Maybe now and then sleeps for up to the length of a flush. Each site
// stalls about as often as any other, or inner loops would get nearly all the stalls.
func Maybe(site int) {
	if rand.Int64N(siteCalls[site].Add(1)) < calls.Add(1)/callsPerStall && rand.IntN(2) == 0 {
		time.Sleep(rand.N(10 * time.Microsecond << rand.IntN(11)))
	}
}

// Lock replaces sync.Mutex and sync.RWMutex.
type Lock struct{ holders atomic.Int32 }

const writer = -1

func await(take func() bool) {
	for pause := time.Microsecond; !take(); pause = min(2*pause, 200*time.Microsecond) {
		time.Sleep(pause)
	}
}

// Lock is as in sync.
func (l *Lock) Lock() { await(func() bool { return l.holders.CompareAndSwap(0, writer) }) }

// Unlock is as in sync.
func (l *Lock) Unlock() {
	if !l.holders.CompareAndSwap(writer, 0) {
		panic("unlock of a lock that is not held")
	}
}

// RLock is as in sync.
func (l *Lock) RLock() {
	await(func() bool {
		n := l.holders.Load()
		return n != writer && l.holders.CompareAndSwap(n, n+1)
	})
}

// RUnlock is as in sync.
func (l *Lock) RUnlock() { l.holders.Add(-1) }

// Once replaces sync.Once.
type Once struct {
	lock Lock
	done bool
}

// Do is as in sync.
func (o *Once) Do(f func()) {
	o.lock.Lock()
	defer o.lock.Unlock()
	if !o.done {
		o.done = true
		f()
	}
}
