package background

import (
	"context"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db/internal/pressure"
	"github.com/sluice/sluice/db/internal/tree"
)

// Pacing keeps the tree within its bounds only if merges get to end. These do the merging
// for a program that closes the store, or dies, sooner than that, again and again.

// manySmallTables is more than a store that is closed cleanly leaves in a row.
const manySmallTables = 12

// catchUp merges at Close, for as long as the pressure policy says that this Open owes it.
func (w *Worker) catchUp(ctx context.Context) {
	if w.writes.Commits.Load() == 0 {
		return
	}
	whileOpen := w.mergedBytes.Load()
	w.mergeWhile(ctx, func(t *compaction.Tree) *compaction.Plan {
		t.SpareBandwidth = false
		plan := compaction.Pick(t)
		if plan == nil {
			return nil
		}
		work := pressure.Closing{MergedWhileOpen: whileOpen, MergedSince: w.mergedBytes.Load() - whileOpen, NextBytes: plan.Bytes}
		if !w.writes.Limits().MustMerge(work) {
			return nil
		}
		return plan
	})
}

// joinSmallTables joins the tables that a long series of crashes has left.
func (w *Worker) joinSmallTables(ctx context.Context) {
	w.mergeWhile(ctx, func(t *compaction.Tree) *compaction.Plan { return compaction.PickNeighbours(t, manySmallTables) })
}

// AwaitJoined returns once those have been joined. Like a flush, an ingest must wait for that before it adds more.
func (w *Worker) AwaitJoined(ctx context.Context) error {
	select {
	case <-w.joined:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// mergeWhile runs merges, one step at a time, until pick chooses none. Nothing is lost if one fails.
func (w *Worker) mergeWhile(ctx context.Context, pick func(*compaction.Tree) *compaction.Plan) {
	for w.tree.Failure() == nil {
		var merge *tree.RunningMerge
		if merge, _ = w.beginMerge(ctx, pick); merge == nil || w.mergeBriefly(ctx, merge) != nil {
			return
		}
	}
}
