// Package rangedel records which ranges of keys were deleted, and when.
package rangedel

import (
	"bytes"
	"iter"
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
	priority    uint64
	left, right *node
}

// Empty reports whether s deletes nothing.
func (s Set) Empty() bool { return s.root == nil }

// With returns s with f added. It keeps f's slices, and f must be newer than what it overlaps.
func (s Set) With(f Fragment) Set {
	if f.Empty() {
		return s
	}
	before, after := s.around(f.Span)
	return Set{join(join(before, leaf(f)), after)}
}

// Without returns s with nothing in span, which is not empty.
func (s Set) Without(span keys.Span) Set { return Set{join(s.around(span))} }

func (s Set) around(span keys.Span) (before, after *node) {
	before, rest := cut(s.root, span.Start)
	if len(span.End) > 0 {
		_, after = cut(rest, span.End)
	}
	return before, after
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
	return func(yield func(Fragment) bool) { s.root.walk(span, yield) }
}

// All yields every fragment in order.
func (s Set) All() iter.Seq[Fragment] { return s.Overlapping(keys.Span{}) }

func (n *node) walk(span keys.Span, yield func(Fragment) bool) bool {
	if n == nil {
		return true
	}
	startsInTime, endsInTime := keys.Before(n.Start, span.End), keys.Before(span.Start, n.End)
	return (!endsInTime || n.left.walk(span, yield)) &&
		(!startsInTime || !endsInTime || yield(n.Fragment)) &&
		(!startsInTime || n.right.walk(span, yield))
}

func leaf(f Fragment) *node { return &node{Fragment: f, priority: rand.Uint64()} }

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
		return before, &c
	}
	if keys.Before(key, n.End) {
		c.End = key
	}
	c.right, after = split(n.right, key)
	return &c, after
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
		return &c
	default:
		c := *b
		c.left = join(a, b.left)
		return &c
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
