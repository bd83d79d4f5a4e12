package tree

import (
	"context"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/alarm"
)

// trash holds tables that nothing reads any more, so that the reader who happened
// to be the last does not pay for their removal.
type trash struct {
	trashMu     sync.Mutex
	tables      []*Table
	trashClosed bool
	removedAt   time.Time  // when the removal of a table last began
	emptying    alarm.Lock // held by EmptyTrash
	discarded   alarm.Bell
}

// Discard gives up tables that no state holds. Their files go too, unless a manifest may name them.
func (t *Tree) Discard(tables ...*Table) {
	t.trashMu.Lock()
	defer t.trashMu.Unlock()
	if t.trashClosed {
		for _, table := range tables {
			table.close()
		}
		return
	}
	t.tables = append(t.tables, tables...)
	t.discarded.Ring()
}

// Freeing reports whether tables are being removed, or were so lately that their space may not have been noticed.
func (t *Tree) Freeing() bool {
	const noticedAfter = 500 * time.Millisecond
	t.trashMu.Lock()
	defer t.trashMu.Unlock()
	return len(t.tables) > 0 || time.Since(t.removedAt) < noticedAfter
}

// Discarded signals that there is work for EmptyTrash.
func (t *Tree) Discarded() <-chan struct{} { return t.discarded }

// EmptyTrash frees the discarded tables. A file that cannot be removed is left for the next Open.
func (t *Tree) EmptyTrash(ctx context.Context) {
	// So that it does not return while another call is removing the last.
	if t.emptying.LockContext(ctx) != nil {
		return
	}
	defer t.emptying.Unlock()
	for ctx.Err() == nil {
		t.trashMu.Lock()
		if len(t.tables) == 0 {
			t.trashMu.Unlock()
			return
		}
		table := t.tables[0]
		t.tables[0], t.tables = nil, t.tables[1:]
		t.removedAt = time.Now()
		t.trashMu.Unlock()
		table.close()
		if !table.live.Load() {
			t.Env.Blocks.Forget(&table.Meta)
			_ = table.File.Remove(context.WithoutCancel(ctx))
		}
	}
}

func (t *Tree) closeTrash() {
	t.trashMu.Lock()
	tables := t.tables
	t.tables, t.trashClosed = nil, true
	t.trashMu.Unlock()
	t.Discard(tables...)
}

func (table *Table) close() {
	if table.Reader != nil { // nil if it was never finished
		table.Close()
	}
	table.File.Close()
}
