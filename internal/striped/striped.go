// Package striped spreads a count over several cache lines, so that goroutines on
// different processors seldom write to the same one.
package striped

import (
	"sync/atomic"
	"unsafe"
)

const (
	stripeBits     = 5
	cacheLineBytes = 64
)

// Stripe is one part of a Counter.
type Stripe struct {
	atomic.Int64
	_ [cacheLineBytes - 8]byte
}

// Counter is a sum that is cheap to add to, and slow to read. It is ready when zero.
type Counter [1 << stripeBits]Stripe

// Mine returns the calling goroutine's stripe, which may change from one call to the next.
func (c *Counter) Mine() *Stripe {
	// Go does not number processors or goroutines, but each goroutine has a stack of its own.
	const minStackBytes, oddMixer = 2 << 10, 0x9e3779b97f4a7c15
	var onStack byte
	stack := uint64(uintptr(unsafe.Pointer(&onStack))) / minStackBytes
	return &c[stack*oddMixer>>(64-stripeBits)]
}

// Add adds n.
func (c *Counter) Add(n int64) { c.Mine().Add(n) }

// Load returns the sum.
func (c *Counter) Load() (sum int64) {
	for i := range c {
		sum += c[i].Load()
	}
	return sum
}
