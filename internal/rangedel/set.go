// Package rangedel records which ranges of keys were deleted, and when.
package rangedel

import (
	"bytes"
	"iter"
	"math"
	"math/rand/v2"

	"github.com/sluice/sluice/internal/keys"
)

// Fragment deletes every version in its span that is older than Seq.
type Fragment struct {
	keys.Span
	Seq keys.Seq
}

// Set is an immutable set of disjoint fragments; the zero Set is empty. A new
// deletion replaces what it overlaps, so any pattern of overlaps costs O(log n).
// A reader of an earlier moment keeps the Set of that moment.
type Set struct{ root *node }

// node is a node of a persistent treap, ordered by Start.
type node struct {
	Fragment
	left, right *node
	priority    uint32

	count          uint32   // of the fragments in the subtree
	oldest, newest keys.Seq // among them
}

// summed sets n's totals from its children's.
func (n *node) summed() *node {
	n.count, n.oldest, n.newest = 1, n.Seq, n.Seq
	for _, child := range [...]*node{n.left, n.right} {
		if child != nil {
			n.count += child.count
			n.oldest, n.newest = min(n.oldest, child.oldest), max(n.newest, child.newest)
		}
	}
	return n
}

// FromSorted returns the set of fragments that are in order, disjoint and not empty. It takes linear time.
func FromSorted(fragments []Fragment) Set {
	var spine []*node // from the root down its right edge
	// finishBelow takes off the spine the subtree whose priorities are at most the one given.
	finishBelow := func(priority uint32) (subtree *node) {
		for len(spine) > 0 && spine[len(spine)-1].priority <= priority {
			parent := spine[len(spine)-1]
			parent.right = subtree
			subtree, spine = parent.summed(), spine[:len(spine)-1]
		}
		return subtree
	}
	for _, f := range fragments {
		n := leaf(f)
		n.left = finishBelow(n.priority)
		spine = append(spine, n)
	}
	return Set{finishBelow(math.MaxUint32)}
}

// Len returns the number of fragments.
func (s Set) Len() int {
	if s.root == nil {
		return 0
	}
	return int(s.root.count)
}

// Empty reports whether s deletes nothing.
func (s Set) Empty() bool { return s.root == nil }

// With returns s with f added. It keeps f's slices, and f must be newer than what it overlaps.
func (s Set) With(f Fragment) Set {
	if f.Empty() {
		return s
	}
	if s.AnyBetween(0, math.MaxUint64, f.Span) {
		s = s.Without(f.Span)
	}
	return Set{insert(s.root, leaf(f))}
}

// insert adds a new node that overlaps none in the tree. It copies only the path to it.
func insert(n, added *node) *node {
	if n == nil || added.priority > n.priority {
		added.left, added.right = split(n, added.Start)
		return added.summed()
	}
	c := *n
	if bytes.Compare(added.Start, n.Start) < 0 {
		c.left = insert(n.left, added)
	} else {
		c.right = insert(n.right, added)
	}
	return c.summed()
}

// Without returns s with nothing in span, which is not empty.
func (s Set) Without(span keys.Span) Set {
	before, rest := cut(s.root, span.Start)
	if len(span.End) == 0 {
		return Set{before}
	}
	_, after := cut(rest, span.End)
	return Set{join(before, after)}
}

// Find returns the fragment that holds key, or nil.
func (s Set) Find(key []byte) *Fragment {
	for n := s.root; n != nil; {
		switch {
		case bytes.Compare(key, n.Start) < 0:
			n = n.left
		case keys.Before(key, n.End):
			return &n.Fragment
		default:
			n = n.right
		}
	}
	return nil
}

// Overlapping yields, in order, the fragments that overlap span.
func (s Set) Overlapping(span keys.Span) iter.Seq[Fragment] {
	return s.Between(0, math.MaxUint64, span)
}

// Between is Overlapping for the fragments whose Seq is from first to last, inclusive.
// It skips the subtrees that are all older or all newer.
func (s Set) Between(first, last keys.Seq, span keys.Span) iter.Seq[Fragment] {
	return func(yield func(Fragment) bool) { s.root.walk(&query{first, last, span}, yield) }
}

// AnyBetween reports whether Between would yield anything.
func (s Set) AnyBetween(first, last keys.Seq, span keys.Span) bool {
	return !s.root.walk(&query{first, last, span}, func(Fragment) bool { return false })
}

type query struct {
	first, last keys.Seq
	span        keys.Span
}

// All yields every fragment in order.
func (s Set) All() iter.Seq[Fragment] { return s.Overlapping(keys.Span{}) }

func (n *node) walk(q *query, yield func(Fragment) bool) (goOn bool) {
	if n == nil || n.newest < q.first || n.oldest > q.last {
		return true
	}
	startsBeforeEnd, endsAfterStart := keys.Before(n.Start, q.span.End), keys.Before(q.span.Start, n.End)
	if endsAfterStart && !n.left.walk(q, yield) {
		return false
	}
	if !startsBeforeEnd {
		return true
	}
	wanted := endsAfterStart && q.first <= n.Seq && n.Seq <= q.last
	if wanted && !yield(n.Fragment) {
		return false
	}
	return n.right.walk(q, yield)
}

func leaf(f Fragment) *node { return (&node{Fragment: f, priority: rand.Uint32()}).summed() }

// cut divides a tree at key, splitting the fragment that straddles it.
func cut(n *node, key []byte) (before, after *node) {
	straddler := Set{n}.Find(key)
	before, after = split(n, key)
	if straddler != nil && !bytes.Equal(straddler.Start, key) {
		after = join(leaf(Fragment{keys.Span{Start: key, End: straddler.End}, straddler.Seq}), after)
	}
	return before, after
}

// split divides a tree by where fragments start, and ends the first part at key.
func split(n *node, key []byte) (before, after *node) {
	if n == nil {
		return nil, nil
	}
	c := *n
	if bytes.Compare(key, n.Start) <= 0 {
		before, c.left = split(n.left, key)
		return before, c.summed()
	}
	if keys.Before(key, n.End) {
		c.End = key
	}
	c.right, after = split(n.right, key)
	return c.summed(), after
}

func join(a, b *node) *node {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	case a.priority > b.priority:
		c := *a
		c.right = join(a.right, b)
		return c.summed()
	default:
		c := *b
		c.left = join(a, b.left)
		return c.summed()
	}
}

// Stack is the sets that one reader sees, newest first.
type Stack []Set

// Covering returns the fragment that deletes e, or nil.
func (s Stack) Covering(e *keys.Entry) *Fragment {
	for _, set := range s {
		if f := set.Find(e.Key); f != nil && f.Seq > e.Seq {
			return f
		}
	}
	return nil
}
