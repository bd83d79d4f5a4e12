package tree

import (
	"sync/atomic"

	"github.com/sluice/sluice/internal/alarm"
)

// idleness lets the store's upkeep sleep, with no timer, until the tree is used again.
type idleness struct {
	idle atomic.Bool
	used alarm.Bell
}

// NextUse returns a channel that is signalled at the next read, write, edit or release of a snapshot.
func (t *Tree) NextUse() <-chan struct{} {
	t.idle.Store(true)
	return t.used
}

// NoteUse signals NextUse. It costs one load unless someone is waiting.
func (t *Tree) NoteUse() {
	if t.idle.Load() && t.idle.Swap(false) {
		t.used.Ring()
	}
}
