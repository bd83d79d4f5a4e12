package rangedel

import (
	"bytes"

	"github.com/sluice/sluice/internal/keys"
)

// Diff turns one set into another: take out the spans, then put in the fragments. Both are in order.
type Diff struct {
	Removed []keys.Span
	Added   []Fragment
}

// Apply returns s changed by d.
func (s Set) Apply(d Diff) Set {
	for _, span := range d.Removed {
		s = s.Without(span)
	}
	if s.Empty() {
		return FromSorted(d.Added)
	}
	for _, f := range d.Added {
		s = s.With(f)
	}
	return s
}

// DiffFrom returns what turns old into s. It skips the subtrees that they share, so
// if one was made from the other, it costs only what changed.
func (s Set) DiffFrom(old Set) (d Diff) {
	var before, after remainder
	before.pushTree(old.root)
	after.pushTree(s.root)
	removing := false // no fragment has been kept since the last that was removed
	for len(before) > 0 || len(after) > 0 {
		a, b := before.next(), after.next()
		switch {
		case a == b, a.isFragment() && b.isFragment() && a.equal(b.Fragment):
			before.pop()
			after.pop()
			removing = false
		case a.isTree && (!b.isTree || a.priority >= b.priority):
			before.open()
		case b.isTree:
			after.open()
		case a.node == nil || b.node != nil && bytes.Compare(b.Start, a.Start) < 0:
			d.Added = append(d.Added, b.Fragment)
			after.pop()
		case removing:
			d.Removed[len(d.Removed)-1].End = a.End
			before.pop()
		default:
			d.Removed, removing = append(d.Removed, a.Span), true
			before.pop()
		}
	}
	return d
}

func (f Fragment) equal(other Fragment) bool {
	return f.Seq == other.Seq && bytes.Equal(f.Start, other.Start) && bytes.Equal(f.End, other.End)
}

// remainder is a stack of what a walk through a set has yet to pass, with the lowest keys on top.
type remainder []piece

// piece is a node's own fragment, or its whole subtree. The zero piece is the end of the walk.
type piece struct {
	*node
	isTree bool
}

func (p piece) isFragment() bool { return p.node != nil && !p.isTree }

func (r remainder) next() piece {
	if len(r) == 0 {
		return piece{}
	}
	return r[len(r)-1]
}

func (r *remainder) pop() { *r = (*r)[:len(*r)-1] }

func (r *remainder) pushTree(n *node) {
	if n != nil {
		*r = append(*r, piece{n, true})
	}
}

// open replaces the subtree on top with its three pieces.
func (r *remainder) open() {
	n := r.next().node
	r.pop()
	r.pushTree(n.right)
	*r = append(*r, piece{node: n})
	r.pushTree(n.left)
}
