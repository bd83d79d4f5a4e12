// Package view reads one consistent state of a store.
package view

import (
	"context"
	"sync/atomic"

	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/striped"
	"github.com/sluice/sluice/internal/wire"
)

// Counters count a store's reads, and hold what its scans share.
type Counters struct {
	chargedBytes atomic.Int64 // by the long scans that are open
	gaps         gaps

	Gets, NotFound, Scans                  striped.Counter
	MemtableHits, RecordHits, RecordMisses striped.Counter
}

// Total counts keys looked up and scans.
func (c *Counters) Total() int64 { return c.Gets.Load() + c.Scans.Load() }

// Source is where views come from: a store, a snapshot or a transaction.
type Source struct {
	Tree     *tree.Tree
	Counters *Counters
	Snapshot *tree.Snapshot // nil for the present
	Txn      *Txn           // nil outside a transaction
}

// View is the store at one moment. One goroutine at a time may use it, and must release it.
type View struct {
	*Source
	tree.Moment
	state *tree.State
	lease tree.Lease // on state, unless the view is a scan's

	passedExpired *bool // if not nil, it is set when a value is found expired
}

// Open returns a view, without any I/O.
func (s *Source) Open(ctx context.Context) (View, error) {
	if err := s.refuse(ctx); err != nil {
		return View{}, err
	}
	if s.Snapshot != nil {
		lease, err := s.Tree.LeaseFor(s.Snapshot)
		return View{Source: s, Moment: s.Txn.over(s.Snapshot.Moment), state: lease.State, lease: lease}, err
	}
	lease, present, err := s.Tree.Lease()
	return View{Source: s, Moment: present, state: lease.State, lease: lease}, err
}

// refuse returns why a read may not begin. A closed store says so, even if ctx has ended too.
func (s *Source) refuse(ctx context.Context) error {
	if s.Tree.Closed() {
		return tree.ErrClosed
	}
	return ctx.Err()
}

// Release ends the view.
func (v *View) Release() { v.lease.Release() }

// live reports whether e, the newest version that v can see, is a value.
func (v *View) live(e *keys.Entry) bool {
	return v.holdsValue(e) && v.Deletes.Covering(e) == nil
}

// holdsValue reports whether e is neither a tombstone nor expired.
func (v *View) holdsValue(e *keys.Entry) bool {
	isTombstone := e.Payload.Kind() == keys.Delete
	if isTombstone && e.Payload.Deadline() == 0 {
		return false
	}
	expired := isTombstone || v.Tree.Expired(e, &v.Moment) // such a tombstone stands for an expired value
	if expired && v.passedExpired != nil {
		*v.passedExpired = true
	}
	return !expired
}

// noteDeadline tells a transaction, if there is one, until when a value that it has read holds.
func (v *View) noteDeadline(p keys.Payload) {
	if v.Txn != nil && p.Deadline() != 0 {
		v.Txn.readUntil(p.Deadline())
	}
}

// unpack appends p's value to dst, and never returns nil.
func (v *View) unpack(dst []byte, p keys.Payload) ([]byte, error) {
	if dst == nil {
		dst = []byte{}
	}
	value, err := v.Tree.Env.Codec.Unpack(dst, p)
	if err != nil {
		return nil, v.undecodable(err)
	}
	return value, nil
}

func (v *View) undecodable(err error) error {
	return &wire.Damage{File: v.Tree.Volumes.Home.Dir, Detail: "a value does not decode: " + err.Error()}
}
