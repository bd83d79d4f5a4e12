package background

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db/internal/tree"
)

// runPicker starts the merges that compaction.Pick chooses.
func (w *Worker) runPicker(ctx context.Context) {
	for {
		select {
		case <-w.pickAgain:
		case <-ctx.Done():
			return
		}
		if w.writes.Refusal() != nil || w.dropDeleted() != nil {
			continue
		}
		w.measureCovered(ctx)
		merge, _ := w.beginMerge(ctx, compaction.Pick)
		if merge == nil {
			continue
		}
		w.pickAgain.Ring() // another may fit beside it
		w.upkeep.start(func(ctx context.Context) {
			err := w.merge(ctx, merge)
			if err != nil && ctx.Err() == nil && !w.tree.Volumes.Shortage(ctx, err) {
				w.writes.Fail(fmt.Errorf("merging: %w", err))
			}
		})
	}
}

// dropDeleted drops the tables under deleted ranges that a snapshot has stopped holding.
func (w *Worker) dropDeleted() error {
	if !w.tree.CanDropDeleted() {
		return nil
	}
	return w.apply(tree.DropDeleted{})
}

// beginMerge claims the merge that pick chooses, if any. The caller must pass it to merge.
// It chooses under no lock, so that no flush waits for it, and chooses again if one gets in the way.
func (w *Worker) beginMerge(ctx context.Context, pick func(*compaction.Tree) *compaction.Plan) (*tree.RunningMerge, error) {
	for {
		v, running, err := w.tree.TablesAndMerges()
		if err != nil {
			return nil, err
		}
		on := basisOf(w.tree, v.Manifest)
		tables := w.describeForPicker(v, running)
		w.tree.Drop(v)
		plan := pick(tables)
		if plan == nil {
			w.judgeSettled(tables, on)
			return nil, nil
		}
		w.settledOn.Store(nil)
		if merge, err := w.tree.BeginMerge(ctx, plan, on.manifest); merge != nil || err != nil {
			return merge, err
		}
	}
}

// judgeSettled notes whether the tree would want no merge even with bandwidth to spare.
func (w *Worker) judgeSettled(tables *compaction.Tree, on basis) {
	tables.SpareBandwidth = true
	if len(tables.Running) == 0 && w.covered.Load().basis == on && compaction.Pick(tables) == nil {
		w.settledOn.Store(&on)
	} else {
		w.settledOn.Store(nil)
	}
}
