package background

import (
	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/keys"
)

// Status is the tree's condition.
type Status struct {
	GarbageBytes int64
	Debt         float64
	Settled      bool // no flush or merge is running or wanted
}

// basis is what a judgement of the tree was made on. The judgement holds until either part changes.
type basis struct {
	manifest     *manifest.Manifest
	oldestReader keys.Seq // of what is in tables
}

func basisOf(t *tree.Tree, m *manifest.Manifest) basis {
	return basis{m, min(t.OldestSnapshot(), m.FlushedSeq)}
}

// Status returns the tree's condition.
func (w *Worker) Status() Status {
	pending := w.writes.Pending()
	return Status{
		GarbageBytes: w.garbageBytes.Load(),
		Debt:         w.writes.Limits().Debt,
		Settled:      !pending.Sealed && !pending.Deletes && w.noMergeWanted(),
	}
}

func (w *Worker) noMergeWanted() bool {
	settled := w.settledOn.Load()
	return settled != nil && *settled == basisOf(w.tree, w.tree.Manifest())
}
