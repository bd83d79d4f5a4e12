package ratelimit

import (
	"context"
)

const (
	// unknownIdleBytes is offered where bandwidth has no known limit. It is about what
	// a volume's bandwidth allows for each of its operations.
	unknownIdleBytes = 32 << 10
	// keptBackBytes stay in the bucket, so that the next small request need not wait.
	keptBackBytes = 32 << 10
)

// DoResized is Do for a read of n bytes whose size is settled only when its turn comes.
//
// resize is told the most that the read may have: n, and more if bandwidth is idle, but
// never so much that it would cost another operation or delay a request that is waiting.
// It returns the size to charge, or 0 if the read is no longer needed; io is called in
// either case. resize runs under the limiter's lock, so it must be quick.
func (l *Limiter) DoResized(ctx context.Context, n int, resize func(maxBytes int) int, io func() error) error {
	return l.do(ctx, Request{Bytes: n}, resize, io)
}

// resizeRead corrects what an admitted read has paid, and returns its new cost. It needs gate.mu.
func (l *Limiter) resizeRead(class Class, paid amounts, resize func(maxBytes int) int) amounts {
	g := l.gate
	billedBytes := paid[operations] * float64(g.budget.opBytes())
	size := resize(int(min(paid[bandwidth]+g.idleBytes(), billedBytes)))

	cost, change := amounts{operations: paid[operations], bandwidth: float64(size)}, ClassStats{}
	if size == 0 {
		cost[operations], change.Requests, change.Ops = 0, -1, -int64(paid[operations])
	}
	change.ReadBytes = int64(cost[bandwidth] - paid[bandwidth])
	l.count(class, change)
	// A read that has shrunk gets no tokens back: that is rare, and the ledger has no way to return them.
	g.buckets[bandwidth].take(max(cost[bandwidth]-paid[bandwidth], 0))
	return cost
}

// idleBytes returns the bandwidth that could be spent now, and that nobody is waiting for.
func (g *gate) idleBytes() float64 {
	b := &g.buckets[bandwidth]
	if b.rate == 0 {
		return unknownIdleBytes
	}
	idle := b.tokens
	if b.ledger != nil {
		idle = min(idle, b.rate*shortestWindow.Seconds()+b.capacity-b.ledger.total)
	}
	return max(idle-g.queue.root.largestNextBytes()-keptBackBytes, 0)
}

// largestNextBytes returns the size of the largest request that is first in a flow under n.
func (n *node) largestNextBytes() (largest float64) {
	if n.first != nil {
		return n.first.cost[bandwidth]
	}
	for _, child := range n.active {
		largest = max(largest, child.largestNextBytes())
	}
	return largest
}
