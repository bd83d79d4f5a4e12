package tree

import (
	"slices"

	"github.com/sluice/sluice/db/internal/memtable"
	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/keys"
)

// Write applies b to the newest memtable, with the present as the time of its Adds, and returns its last sequence number.
func (t *Tree) Write(mem *memtable.Memtable, b *batch.Batch) keys.Seq {
	if b.Adds == 0 {
		return mem.Add(b)
	}
	t.stamping.Lock()
	defer t.stamping.Unlock()
	return mem.AddAt(b, t.Clock.Horizon())
}

// HasAdds reports whether the store holds any Add. Every Add that was given its time before the call is then in a memtable
// or a table. So a flush or merge that has its Moments can find each one that saw a value which has expired since.
func (t *Tree) HasAdds() bool {
	t.stamping.Lock()
	defer t.stamping.Unlock()
	s, _ := t.Current()
	defer s.Release()
	return s.tablesHaveAdds || slices.ContainsFunc(s.Mems, (*memtable.Memtable).HasAdds)
}

// Current is Acquire for the store's own work, which goes on while it closes.
func (t *Tree) Current() (*State, Moment) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	t.state.Ref()
	return t.state, t.present()
}
