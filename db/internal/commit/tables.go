package commit

import (
	"cmp"
	"context"
	"fmt"

	"github.com/sluice/sluice/db/internal/tree"
)

// CommitTables gives a commit that is already in tables its place in the order, if txn is nil or
// its reads still hold. No table may be newer than a memtable, so other writers wait while what
// they wrote before is flushed. It reports whether the tree has taken the tables, which it may have despite an error.
func (p *Pipeline) CommitTables(ctx context.Context, edit tree.Ingest, txn *Txn) (taken bool, err error) {
	p.tablesWaiting.Store(true)
	defer p.tablesWaiting.Store(false)
	if err := p.Flush(ctx); err != nil { // most of the wait, while others can still write
		return false, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.enter(ctx, &Write{Txn: txn}); err != nil {
		return false, err
	}
	p.gated = true
	p.checkOverdue()
	if err := p.flush(ctx); err != nil {
		p.openGate()
		return false, err
	}
	edit.Base = p.last
	last, written := edit.Base+edit.Count, edit.Written()
	record := recordOfSpans(written)
	p.history.push(last, record)

	var installed bool
	var failure error
	go func() { // so that the caller can leave a hung volume
		p.tree.Records.Advance(last)
		p.tree.Records.Forget(written)
		err := p.tree.Apply(context.WithoutCancel(ctx), edit)

		p.mu.Lock()
		defer p.mu.Unlock()
		defer p.openGate()
		if err != nil {
			failure = err
			p.fail(err)
			return
		}
		installed = true
		p.last, p.durable, p.flushed = last, last, last
		p.history.reveal(last)
		p.watchers.Signal(&record.written)
		p.Commits.Add(1)
	}()
	err = p.await(ctx, func() bool { return installed }, func() error { return cmp.Or(failure, p.manifestTrouble) })
	if err != nil {
		return true, fmt.Errorf("%w: %w", ErrUncertain, err)
	}
	return true, nil
}

func (p *Pipeline) openGate() {
	p.gated = false
	p.checkOverdue()
	p.broadcast()
}
