package ratelimit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
)

// Limiter meters requests to one volume. It is safe for concurrent use.
type Limiter struct {
	gate    *gate
	parent  *Limiter // what Share was called on; nil for the result of New
	invalid error    // what was wrong with the arguments of New

	// Guarded by gate.mu.
	flows  [classes]*node
	counts [classes]ClassStats
	priority
}

// Request describes one call to the volume.
type Request struct {
	Bytes int
	// Ops is the operations to charge. 0 is one for each OpBytes begun, and at
	// least one. Set it for calls whose cost is an estimate, such as a sync:
	// their latency is then not taken as a sign of throttling.
	Ops   int
	Write bool
}

// New returns a Limiter for a volume with budget b. If b or c fails Validate,
// every Do and SetBudget returns that error.
//
// A Limiter holds no goroutine, and no descriptor soon after its last request,
// so it need not be closed.
func New(b Budget, c Config) *Limiter {
	invalid := errors.Join(b.Validate(), c.Validate())
	if invalid != nil {
		b, c = Budget{}, Config{}
	}
	return newShare(newGate(b, c), nil, invalid)
}

// Share returns a handle on the same buckets with queues and counters of its own.
// Within a class, all shares that are waiting get equal parts. The Stats of l
// include the share's. A share that is no longer used needs no closing.
func (l *Limiter) Share() *Limiter {
	return newShare(l.gate, l, l.invalid)
}

func newShare(g *gate, parent *Limiter, invalid error) *Limiter {
	l := &Limiter{gate: g, parent: parent, invalid: invalid}
	for c := range l.flows {
		l.flows[c] = g.queue.calm[c].child(lightWeight)
	}
	l.unhurried = g.queue.calm[Flush].child(lightWeight)
	l.overdueWrites = g.queue.overdue.child(lightWeight)
	return l
}

// Do waits until r may go to the volume, in the class of ctx, then calls io and
// returns its error. If ctx ends first, it returns ctx.Err() and charges nothing.
// A request larger than a bucket still goes, and those after it wait off the debt.
//
// The time that io takes counts as DeviceWait and is what the limiter learns
// from, so io should do nothing but the request.
func (l *Limiter) Do(ctx context.Context, r Request, io func() error) error {
	return l.do(ctx, r, nil, io)
}

func (l *Limiter) do(ctx context.Context, r Request, resize func(maxBytes int) int, io func() error) error {
	class, err := l.check(ctx, r)
	if err != nil {
		return err
	}
	g := l.gate
	if class == Compaction && !r.Write && isUnhurried(ctx) {
		if err := g.giveWay(ctx, r.Bytes); err != nil {
			return err
		}
	}
	g.lock()
	cost, err := l.admit(ctx, class, r)
	if err != nil {
		g.mu.Unlock()
		return err
	}
	if resize != nil {
		cost = l.resizeRead(class, cost, resize)
	}
	f := g.takeOff(cost, r.Ops == 0 && cost[bandwidth] > 0)
	g.mu.Unlock()

	succeeded := false
	defer func() { // also if io panics
		g.lock()
		defer g.mu.Unlock()
		l.count(class, ClassStats{DeviceWait: g.now - f.start})
		g.land(f, succeeded)
	}()
	err = io()
	succeeded = err == nil
	return err
}

func (l *Limiter) check(ctx context.Context, r Request) (Class, error) {
	class := classOf(ctx)
	switch {
	case l.invalid != nil:
		return 0, l.invalid
	case !class.valid():
		return 0, fmt.Errorf("limiter: unknown %v; want one of %v", class, Classes)
	case r.Bytes < 0 || r.Ops < 0:
		return 0, fmt.Errorf("limiter: request of %d bytes and %d operations; neither may be negative", r.Bytes, r.Ops)
	}
	return class, ctx.Err()
}

// admit waits for r's tokens, counts it and returns its cost. It needs gate.mu.
func (l *Limiter) admit(ctx context.Context, class Class, r Request) (amounts, error) {
	ops := r.Ops
	if ops == 0 {
		ops = 1 + max(r.Bytes-1, 0)/l.gate.budget.opBytes()
	}
	cost := amounts{operations: float64(ops), bandwidth: float64(r.Bytes)}
	if class == Foreground {
		l.gate.spacing.busyUntil = l.gate.now + busyFor
	}
	waited, err := l.gate.admit(ctx, l.flowFor(ctx, class, r), cost, r.Write)

	counts := ClassStats{IOPSWait: waited[operations], BandwidthWait: waited[bandwidth]}
	if err == nil {
		counts.Requests, counts.Ops = 1, int64(ops)
		if r.Write {
			counts.WriteBytes = int64(r.Bytes)
		} else {
			counts.ReadBytes = int64(r.Bytes)
		}
	}
	l.count(class, counts)
	return cost, err
}

func (l *Limiter) count(class Class, counts ClassStats) {
	for ; l != nil; l = l.parent {
		l.counts[class].add(counts)
	}
}

// SetBudget changes the budget of all shares, for waiting requests too. What was
// learned about a figure that changes is forgotten.
func (l *Limiter) SetBudget(b Budget) error {
	if err := cmp.Or(l.invalid, b.Validate()); err != nil {
		return err
	}
	g := l.gate
	g.lock()
	defer g.mu.Unlock()
	g.setBudget(b)
	g.serve()
	return nil
}

// OpBytes returns the most bytes that the volume bills as one operation.
func (l *Limiter) OpBytes() int {
	l.gate.mu.Lock()
	defer l.gate.mu.Unlock()
	return l.gate.budget.opBytes()
}

// Learned returns the limits that the volume was seen to enforce, before any
// margin. A zero field means that none was seen.
func (l *Limiter) Learned() Budget {
	l.gate.lock()
	defer l.gate.mu.Unlock()
	return budgetOf(l.gate.learner.limits)
}

// Remember starts from what Learned returned in an earlier run. It affects only
// figures that are neither stated nor learned yet, and only in Paced mode.
func (l *Limiter) Remember(b Budget) {
	g := l.gate
	g.lock()
	defer g.mu.Unlock()
	if g.learns() {
		g.learner.remember(g.now, ratesOf(b))
		g.resize()
	}
}

// Stats returns the counters of l and of the shares made from it.
func (l *Limiter) Stats() Stats {
	g := l.gate
	g.lock()
	defer g.mu.Unlock()
	var rates amounts
	for r, b := range g.buckets {
		rates[r] = cmp.Or(b.rate, NoLimit)
	}
	effective := budgetOf(rates)
	effective.OpBytes = g.budget.OpBytes
	return Stats{
		Mode:           g.config.Mode,
		Budget:         g.budget,
		Effective:      effective,
		Foreground:     l.counts[Foreground],
		Flush:          l.counts[Flush],
		Compaction:     l.counts[Compaction],
		OldestInFlight: g.oldestFlight(),
	}
}

// Close releases the limiter's timers and descriptors at once. The limiter and
// its shares stay usable, and requests that are waiting keep their places.
func (l *Limiter) Close() {
	l.gate.lock()
	defer l.gate.mu.Unlock()
	l.gate.close()
}
