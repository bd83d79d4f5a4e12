package tree

import "github.com/sluice/sluice/internal/striped"

// Lease is a reference on a State that takes no lock, and no counter that all readers share.
type Lease struct {
	State  *State
	stripe *striped.Stripe
}

// leases counts the leases on one state. Each stripe holds one reference on the state until its
// count falls to zero, and counts one more than its leases for as long as the state is current.
type leases struct {
	counts striped.Counter
	state  *State
}

// Lease is Acquire for a point read. The caller must release the lease.
func (t *Tree) Lease() (Lease, Moment, error) {
	t.NoteUse()
	for !t.closed.Load() {
		current := t.leases.Load()
		if current == nil {
			t.beginLeases()
			continue
		}
		lease, ok := current.take()
		if !ok {
			continue
		}
		// A state that was current before and after the moment was read belongs with it.
		moment := t.momentIn(lease.State)
		if t.leases.Load() == current {
			return lease, moment, nil
		}
		lease.Release()
	}
	return Lease{}, Moment{}, ErrClosed
}

// LeaseFor returns a state that holds everything s can see.
func (t *Tree) LeaseFor(s *Snapshot) (Lease, error) {
	lease, _, err := t.Lease()
	if err == nil && s.released.Load() {
		lease.Release()
		return Lease{}, ErrClosed
	}
	return lease, err
}

// Release ends the lease.
func (l Lease) Release() {
	if l.stripe.Add(-1) == 0 {
		l.State.Release()
	}
}

// take fails if the state has been replaced, and may have been freed.
func (all *leases) take() (Lease, bool) {
	stripe := all.counts.Mine()
	for n := stripe.Load(); n > 0; n = stripe.Load() {
		if stripe.CompareAndSwap(n, n+1) {
			return Lease{all.state, stripe}, true
		}
	}
	return Lease{}, false
}

// beginLeases offers leases on the current state. The lock makes it wait out a change, in
// which the state and the visible sequence number do not yet agree.
func (t *Tree) beginLeases() {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if t.state == nil {
		return
	}
	all := &leases{state: t.state}
	t.state.refs.Add(int32(len(all.counts)))
	for i := range all.counts {
		all.counts[i].Store(1)
	}
	if !t.leases.CompareAndSwap(nil, all) { // another reader was quicker
		all.end()
	}
}

// endLeases must come before any change to t.state. It requires t.mu.
func (t *Tree) endLeases() {
	if all := t.leases.Swap(nil); all != nil {
		all.end()
	}
}

func (all *leases) end() {
	for i := range all.counts {
		Lease{all.state, &all.counts[i]}.Release()
	}
}
