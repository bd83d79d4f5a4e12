package background

import (
	"context"
	"time"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/internal/alarm"
	"github.com/sluice/sluice/internal/keys"
)

// blockedPause is how often Compact looks whether a merge in its way has ended.
const blockedPause = 10 * time.Millisecond

// Compact merges all that overlaps span, a slice at a time, so that it needs little
// spare space. Call it through Run.
func (w *Worker) Compact(ctx context.Context, span keys.Span) error {
	if err := w.writes.Flush(ctx); err != nil {
		return err
	}
	if err := w.dropDeleted(); err != nil {
		return err
	}
	for _, slice := range compaction.Slices(w.tree.Manifest().Fences) {
		if slice = slice.Intersect(span); slice.Empty() {
			continue
		}
		if err := w.compactSlice(ctx, slice); err != nil {
			return err
		}
	}
	w.tree.EmptyTrash(ctx)
	return nil
}

func (w *Worker) compactSlice(ctx context.Context, slice keys.Span) error {
	for {
		var blocked bool
		merge, err := w.beginMerge(ctx, func(t *compaction.Tree) (plan *compaction.Plan) {
			plan, blocked = compaction.PickAll(t, slice)
			return plan
		})
		if merge != nil {
			return w.merge(ctx, merge)
		}
		if err != nil || !blocked {
			return err
		}
		if err := alarm.Sleep(ctx, blockedPause); err != nil {
			return err
		}
	}
}
