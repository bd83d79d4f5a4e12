package tree

import (
	"slices"

	"github.com/sluice/sluice/internal/keys"
)

// SnapshotAhead is Snapshot for a transaction. It sees the writes up to last, though they
// are not visible yet. The caller must be the memtables' writer, and last their last write.
func (t *Tree) SnapshotAhead(last keys.Seq) (*Snapshot, error) {
	s := new(Snapshot)
	t.mu.RLock()
	defer t.mu.RUnlock()
	if t.state == nil || t.closed.Load() {
		return nil, ErrClosed
	}
	deletes := slices.Clone(t.state.Deletes)
	for i, mem := range t.state.Mems {
		deletes[i] = mem.Deletes()
	}
	t.snapshotsMu.Lock()
	defer t.snapshotsMu.Unlock()
	s.Moment, s.element = Moment{last, deletes, t.Clock.Horizon()}, t.open.PushBack(s)
	return s, nil
}
