package ratelimit

import "context"

// priority is how far a share's background work has been moved up the queue.
type priority struct {
	urgent, overdue bool
	overdueWrites   *node // takes the foreground writes while overdue
	unhurried       *node // takes the flushes that Unhurried marks
}

// SetUrgent says whether this share's writers are waiting on its background work.
// While they are, its Flush and Compaction together weigh as much as Foreground.
func (l *Limiter) SetUrgent(urgent bool) {
	l.gate.lock()
	defer l.gate.mu.Unlock()
	l.urgent = urgent
	l.arrangeFlows()
}

// SetOverdue says whether this share holds data that should be durable by now. While it
// does, its Flush requests and its Foreground writes, those that are waiting included,
// together weigh ten times as much as Foreground.
func (l *Limiter) SetOverdue(overdue bool) {
	l.gate.lock()
	defer l.gate.mu.Unlock()
	l.overdue = overdue
	if overdue {
		l.flows[Foreground].passWrites(l.overdueWrites)
	}
	l.arrangeFlows()
}

// arrangeFlows gives each flow the parent that the share's priority calls for. It needs gate.mu.
func (l *Limiter) arrangeFlows() {
	queue := l.gate.queue
	parents := queue.calm
	if l.urgent {
		parents = queue.urgent
	}
	l.unhurried.moveTo(parents[Flush])
	if l.overdue {
		parents[Flush] = queue.overdue
	}
	for class, flow := range l.flows {
		flow.moveTo(parents[class])
	}
	l.gate.serve()
}

// flowFor returns where a request waits. It needs gate.mu.
func (l *Limiter) flowFor(ctx context.Context, class Class, r Request) *node {
	if class == Flush && isUnhurried(ctx) {
		return l.unhurried
	}
	if l.overdue && class == Foreground && r.Write {
		return l.overdueWrites
	}
	return l.flows[class]
}
