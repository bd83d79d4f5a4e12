package ratelimit

import "slices"

// Waiting requests form a tree, served by start-time fair queuing at each level:
//
//	root ─┬─ overdue   100 ─────────────────────── two flows for each share
//	      ├─ foreground 10 ─────────────────────── a flow for each share
//	      ├─ urgent     10 ─┬─ flush      10 ───── ...
//	      │                 └─ compaction  1 ───── ...
//	      └─ background  1 ─┬─ flush      10 ───── ...
//	                        └─ compaction  1 ───── ...
//
// Each node keeps a virtual time for each resource, so the tree can name the next
// request by operations and by bytes. The gate chooses between the two.
const (
	overdueWeight = 100
	heavyWeight   = 10
	lightWeight   = 1
)

type queue struct {
	root    node
	calm    [classes]*node // the parents of a share's flows
	urgent  [classes]*node // the same, while its writers wait on its background work
	overdue *node          // the parent of a share's flushes and foreground writes while it has overdue data
}

func newQueue() *queue {
	q := new(queue)
	foreground := q.root.child(heavyWeight)
	classesUnder := func(n *node) [classes]*node {
		return [classes]*node{Foreground: foreground, Flush: n.child(heavyWeight), Compaction: n.child(lightWeight)}
	}
	q.calm = classesUnder(q.root.child(lightWeight))
	q.urgent = classesUnder(q.root.child(heavyWeight))
	q.overdue = q.root.child(overdueWeight)
	return q
}

func (q *queue) empty() bool { return len(q.root.active) == 0 }

// next returns the request whose turn it is, if shares are measured in r. Ties go
// to the heavier node, and then to the one that began waiting last, which has
// had no turn since. The queue must not be empty.
func (q *queue) next(r resource) *waiter {
	n := &q.root
	for n.first == nil {
		best := n.active[0]
		for _, c := range n.active[1:] {
			winsTie := c.start[r] == best.start[r] && c.weight >= best.weight
			if c.start[r] < best.start[r] || winsTie {
				best = c
			}
		}
		n = best
	}
	return n.first
}

// node is a group of nodes, or else a flow: the requests of one class in one
// share, oldest first. A parent refers only to children that are waiting, so
// a share needs no closing.
type node struct {
	parent *node
	weight float64
	start  amounts // when its next turn is due, on its parent's clock
	clock  amounts // the earliest start among its children at its latest turn

	active      []*node
	first, last *waiter
}

func (n *node) child(weight float64) *node {
	return &node{parent: n, weight: weight}
}

func (n *node) push(w *waiter) {
	w.flow, w.prev, w.next = n, n.last, nil
	if n.last == nil {
		n.first = w
		n.activate()
	} else {
		n.last.next = w
	}
	n.last = w
}

func (n *node) remove(w *waiter) {
	if w.prev == nil {
		n.first = w.next
	} else {
		w.prev.next = w.next
	}
	if w.next == nil {
		n.last = w.prev
	} else {
		w.next.prev = w.prev
	}
	w.flow, w.prev, w.next = nil, nil, nil
	if n.first == nil {
		n.deactivate()
	}
}

func (n *node) activate() {
	p := n.parent
	if p == nil {
		return
	}
	for r := range resources {
		n.start[r] = max(n.start[r], p.clock[r]) // idle time earns no credit
	}
	p.active = append(p.active, n)
	if len(p.active) == 1 {
		p.activate()
	}
}

func (n *node) deactivate() {
	p := n.parent
	if p == nil {
		return
	}
	i := slices.Index(p.active, n)
	p.active = slices.Delete(p.active, i, i+1)
	if len(p.active) == 0 {
		p.deactivate()
	}
}

// moveTo gives a flow another parent, and keeps its requests waiting.
func (n *node) moveTo(parent *node) {
	if n.parent == parent {
		return
	}
	if n.first != nil {
		n.deactivate()
		defer n.activate()
	}
	n.parent, n.start = parent, parent.clock
}

// passWrites moves the writes that wait in n to the end of another flow.
func (n *node) passWrites(to *node) {
	for w := n.first; w != nil; {
		next := w.next
		if w.write {
			n.remove(w)
			to.push(w)
		}
		w = next
	}
}

// charge records a turn for n and its ancestors. A node never gets more than one
// request ahead of its siblings: what it takes out of turn is a resource that
// was not scarce, and must not count against it when that changes.
func (n *node) charge(cost amounts) {
	for ; n.parent != nil; n = n.parent {
		p := n.parent
		for r := range resources {
			earliest := max(n.start[r], p.clock[r])
			for _, c := range p.active {
				earliest = min(earliest, c.start[r])
			}
			p.clock[r] = earliest
			n.start[r] = max(n.start[r], earliest+cost[r]/n.weight)
		}
	}
}
