package background

import (
	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db/internal/tree"
)

// describe returns the tree for the picker, given the bytes that deleted ranges cover in each table.
// It requires planning, or that no work has started.
func (w *Worker) describe(v *tree.Version, covered map[uint64]int64) *compaction.Tree {
	free, _ := w.tree.Volumes.TableRoom()
	memory, moments := w.tree.Env.Arena.Limit(), w.tree.Moments(0)
	t := &compaction.Tree{
		Levels: make([][]*compaction.Table, len(v.Manifest.Levels)), Fences: v.Manifest.Fences, Running: w.plans(),
		FreeBytes: free - v.Manifest.NextBytes(), Cramped: w.writes.Err() != nil, Squeezed: w.squeezed(free), Spare: w.spare.Load(),
		TooLarge: w.overflow.tooLarge(), GarbageFloor: memory, SmallTableBytes: w.smallTableBytes(),
	}
	for _, run := range v.Runs {
		for _, table := range run.Tables {
			dead := table.ExpiredBytes(moments[len(moments)-1].Now) + covered[table.Num]
			if moments[0].Seq >= table.Newest() {
				dead += table.PinnedBytes
			}
			if !w.tree.Volumes.ByID(table.Volume).TakesTables {
				dead = table.Bytes / 2 // enough to have it rewritten elsewhere
			}
			t.Levels[run.Level] = append(t.Levels[run.Level], &compaction.Table{
				Num: table.Num, Span: table.Span, Bytes: table.Bytes,
				DeadBytes: min(dead, table.Bytes), ShadowBytes: table.ShadowBytes, Toll: table.Toll.Load(),
			})
		}
	}
	return t
}

// assess tells the writers at once what a change to the tree means for them. It has describe's requirements.
func (w *Worker) assess() {
	v, err := w.tree.Tables()
	if err != nil {
		return
	}
	defer w.tree.Drop(v)
	t := w.describe(v, nil)
	w.status.Store(&Status{GarbageBytes: t.Garbage(), Debt: t.Debt()})
	w.reserveBytes.Store(t.LargestSlice() + v.Manifest.RoomBytes() + baseReserveBytes)
	w.tune()
}
