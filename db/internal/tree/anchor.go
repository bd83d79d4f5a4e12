package tree

import (
	"slices"

	"github.com/sluice/sluice/db/internal/memtable"
	"github.com/sluice/sluice/internal/keys"
)

// Anchor is a moment and a state for a read that may last, such as a scan. It holds the state's
// tables but not its memtables, so that an idle reader takes no memory from writers and caches.
//
// Until those memtables are flushed it is a snapshot, so that the flushes keep what it sees. The
// last of them leaves it the state of that moment, and merges need keep nothing for it.
type Anchor struct {
	// State's memtables may be freed at any time, and may be read only through their cursors.
	State    *State
	snapshot Snapshot
	// waited says that the anchor began as a snapshot. Only then is flushed in use.
	waited  bool
	flushed *State // the first whose tables hold all that it sees; under snapshotsMu
}

// Anchor readies a, for the moment of a snapshot or, if that is nil, for the present. The caller must release it.
func (t *Tree) Anchor(a *Anchor, of *Snapshot) (Moment, error) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if t.state == nil || t.closed.Load() || of != nil && of.released.Load() {
		return Moment{}, ErrClosed
	}
	*a = Anchor{waited: len(t.state.Mems) > 0}
	if a.waited {
		t.snapshotsMu.Lock()
		defer t.snapshotsMu.Unlock()
	}
	switch {
	case of == nil:
		a.snapshot.Moment = t.present()
	case of.released.Load():
		return Moment{}, ErrClosed
	default:
		a.snapshot.Moment = of.Moment
	}
	a.waited = a.waited && t.state.readsMemtables(a.snapshot.Seq)
	if a.waited {
		a.snapshot.anchor = a
		if of == nil {
			a.snapshot.element = t.open.PushBack(&a.snapshot)
		} else {
			a.snapshot.element = t.open.InsertAfter(&a.snapshot, of.element)
		}
	}
	t.holds.Add(1)
	a.State = t.state.keepTables()
	return a.snapshot.Moment, nil
}

// Renew moves a to a later state, once a memtable of its own has been freed. Nothing may still be reading the old one.
func (a *Anchor) Renew() error {
	t := a.State.tree
	next, err := a.laterState()
	if err == nil {
		t.Drop(a.State.Version)
		a.State = next
	}
	return err
}

func (a *Anchor) laterState() (*State, error) {
	t := a.State.tree
	t.mu.RLock()
	defer t.mu.RUnlock()
	if t.state == nil || t.closed.Load() {
		return nil, ErrClosed
	}
	t.snapshotsMu.Lock()
	defer t.snapshotsMu.Unlock()
	if a.flushed != nil {
		return a.flushed.keepTables(), nil
	}
	return t.state.keepTables(), nil
}

// Release ends the anchor.
func (a *Anchor) Release() {
	t := a.State.tree
	if a.waited {
		t.snapshotsMu.Lock()
		if a.flushed == nil {
			t.open.Remove(a.snapshot.element)
		}
		t.snapshotsMu.Unlock()
	}
	if a.flushed != nil {
		t.Drop(a.flushed.Version)
	}
	t.Drop(a.State.Version)
	*a = Anchor{}
	t.Unhold()
}

// settleAnchors leaves the current state to the anchors that need no memtable in it. It requires t.mu.
func (t *Tree) settleAnchors() {
	t.snapshotsMu.Lock()
	defer t.snapshotsMu.Unlock()
	for e := t.open.Front(); e != nil; {
		s := e.Value.(*Snapshot)
		e = e.Next()
		if s.anchor != nil && !t.state.readsMemtables(s.Seq) {
			s.anchor.flushed = t.state.keepTables()
			t.open.Remove(s.element)
		}
	}
}

// readsMemtables reports whether a reader at seq may see anything in s's memtables.
func (s *State) readsMemtables(seq keys.Seq) bool {
	return slices.ContainsFunc(s.Mems, func(m *memtable.Memtable) bool { return m.First() <= seq })
}

// keepTables takes a reference on s's version alone, and returns s.
func (s *State) keepTables() *State {
	s.Version.refs.Add(1)
	return s
}
