package commit

import (
	"context"

	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/expiry"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
)

const (
	// A transaction is checked against up to this many writes under the lock: a few microseconds' work.
	maxChecksUnderLock = 64
	// maxCatchUps is how often it leaves the lock to check more. Other writers might keep it out for ever.
	maxCatchUps = 3
)

// Txn is the commit side of an optimistic transaction.
//
// It also reads the hidden commits, so that those to one key can share a log write. Its own
// commit follows them in the order, and so is neither revealed nor recovered without them.
type Txn struct {
	Snapshot *tree.Snapshot
	Reads    rangedel.Set // set before it commits
	Deadline int64        // likewise: when the first value that it read expires, or 0

	revealed *record // the newest that readers saw when it began
	checked  *record // the newest that its reads have been checked against
	lost     bool    // that one changed what it read
}

// Begin starts a transaction, which must be ended.
func (p *Pipeline) Begin() (*Txn, error) {
	t := new(Txn)
	p.mu.Lock()
	defer p.mu.Unlock()
	var err error
	t.revealed = p.history.revealed
	if len(p.hidden) > 0 && p.failure == nil {
		t.checked = p.history.newest
		t.Snapshot, err = p.tree.SnapshotAhead(p.last)
	} else {
		t.checked = t.revealed
		t.Snapshot, err = p.tree.Snapshot()
	}
	if err != nil {
		return nil, err
	}
	p.history.txns.Add(1)
	return t, nil
}

// End releases a transaction, committed or not.
func (p *Pipeline) End(t *Txn) {
	p.tree.ReleaseSnapshot(t.Snapshot)
	p.history.txns.Add(-1)
	t.revealed, t.checked = nil, nil
}

// AwaitReads waits until every reader sees what t has read. It is for a transaction that ends without a commit to follow them.
func (p *Pipeline) AwaitReads(ctx context.Context, t *Txn) error {
	var newest keys.Seq
	for r := t.revealed.next.Load(); r != nil && r.seq <= t.Snapshot.Seq; r = r.next.Load() {
		if r.seq > p.tree.Visible() && r.touches(t.Reads) {
			newest = r.seq
		}
	}
	if newest == 0 {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.await(ctx, func() bool { return p.tree.Visible() >= newest }, p.stuck)
}

// conflicts reports whether a commit that t did not see wrote what it read. It needs no lock,
// and goes on from where it stopped.
func (t *Txn) conflicts() bool {
	for !t.lost && !t.Reads.Empty() {
		r := t.checked.next.Load()
		if r == nil {
			break
		}
		t.checked, t.lost = r, r.seq > t.Snapshot.Seq && r.touches(t.Reads)
	}
	return t.lost
}

// farBehind reports whether conflicts would take too long to run under the lock.
func (t *Txn) farBehind(h *history) bool {
	return !t.lost && !t.Reads.Empty() && h.newest.total-t.checked.total > maxChecksUnderLock
}

// outlived reports whether a value that t read has expired, which others may have acted on.
func (t *Txn) outlived(clock *expiry.Clock) bool {
	return t.Deadline != 0 && clock.ReachedSince(t.Snapshot.Horizon, t.Deadline)
}
