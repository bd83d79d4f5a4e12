package tree

import (
	"cmp"
	"container/list"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/internal/expiry"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
)

// Moment is everything that decides which versions a reader sees.
type Moment struct {
	Seq     keys.Seq
	Deletes rangedel.Stack
	expiry.Horizon
}

// Snapshot is a Moment whose versions flushes and merges keep. It holds no State.
type Snapshot struct {
	Moment
	element  *list.Element
	released atomic.Bool
	anchor   *Anchor // if it is one's
}

// snapshots has a lock of its own, taken after the tree's, so that making one holds up no reader.
type snapshots struct {
	snapshotsMu sync.Mutex
	open        list.List // of *Snapshot, oldest first. A transaction's may have a higher Seq than later ones
}

// Snapshot records the present moment.
func (t *Tree) Snapshot() (*Snapshot, error) {
	s := new(Snapshot)
	t.mu.RLock()
	defer t.mu.RUnlock()
	if t.state == nil || t.closed.Load() {
		return nil, ErrClosed
	}
	t.snapshotsMu.Lock()
	defer t.snapshotsMu.Unlock()
	s.Moment, s.element = t.present(), t.open.PushBack(s)
	return s, nil
}

// ReleaseSnapshot may be called more than once.
func (t *Tree) ReleaseSnapshot(s *Snapshot) {
	if !s.released.Swap(true) {
		t.snapshotsMu.Lock()
		defer t.snapshotsMu.Unlock()
		t.open.Remove(s.element)
		t.NoteUse()
	}
}

// Moments returns, oldest first, the moments that a rewrite of the writes up to
// last must serve: the snapshots before it, and last itself, or the present if that
// is earlier. Later readers see the same of those writes, or less. The final
// moment's clock stands at the oldest snapshot's time.
//
// The final moment ignores the range deletes of memtables that are newer than last, since a crash could undo them.
func (t *Tree) Moments(last keys.Seq) []Moment {
	t.mu.RLock()
	defer t.mu.RUnlock()
	t.snapshotsMu.Lock()
	defer t.snapshotsMu.Unlock()
	s := t.state
	last = max(last, s.Manifest.FlushedSeq)
	present := t.present()
	t.Clock.Reach(expiry.Mark{Seq: present.Seq, Time: present.Now})
	final := Moment{Seq: min(last, present.Seq), Deletes: s.Deletes[len(s.Mems):], Horizon: present.Horizon}
	if oldest := t.open.Front(); oldest != nil {
		final.Marks = oldest.Value.(*Snapshot).Marks
	}
	for i := len(s.Mems) - 1; i >= 0 && s.Mems[i].First() <= last; i-- {
		final.Deletes = s.Deletes[i:]
	}
	var moments []Moment
	for e := t.open.Front(); e != nil; e = e.Next() {
		snapshot := e.Value.(*Snapshot)
		final.Now = min(final.Now, snapshot.Now)
		if snapshot.Seq < final.Seq {
			moments = append(moments, snapshot.Moment)
		}
	}
	slices.SortStableFunc(moments, func(a, b Moment) int { return cmp.Compare(a.Seq, b.Seq) })
	return append(moments, final)
}

// OldestSnapshot returns the earliest sequence number that a snapshot has, or may yet be given.
func (t *Tree) OldestSnapshot() keys.Seq {
	t.snapshotsMu.Lock()
	defer t.snapshotsMu.Unlock()
	oldest := t.visible.Load()
	for e := t.open.Front(); e != nil; e = e.Next() {
		oldest = min(oldest, e.Value.(*Snapshot).Seq)
	}
	return oldest
}
