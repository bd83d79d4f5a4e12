package background

import (
	"context"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/internal/commit"
	"github.com/sluice/sluice/internal/rangedel"
	"github.com/sluice/sluice/internal/tree"
)

const (
	// The reserve is what the largest merge may write, and this much for manifests and deletes.
	baseReserveBytes = 2 << 20
	// fragmentRent counts a deleted range as this much garbage, since until it is
	// merged away it takes memory and a place in every manifest.
	fragmentRent = 4 << 10
	// maxMeasuredFragments bounds the work of estimating what ranges delete from one table.
	maxMeasuredFragments = 16
)

// describe returns the tree for the picker, given the bytes that deleted ranges cover in each table.
// It requires planning, or that no work has started.
func (w *Worker) describe(v *tree.Version, covered map[uint64]int64) *compaction.Tree {
	free, _ := w.tree.Volumes.TableRoom()
	memory, moments := w.tree.Env.Arena.Limit(), w.tree.Moments(0)
	t := &compaction.Tree{
		Levels: make([][]*compaction.Table, len(v.Manifest.Levels)), Fences: v.Manifest.Fences, Running: w.plans(),
		FreeBytes: free, Cramped: w.writes.Err() != nil, Spare: w.spare.Load(),
		GarbageFloor: memory, SmallTableBytes: w.smallTableBytes(),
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
	w.reserveBytes.Store(t.LargestSlice() + baseReserveBytes)
	w.tune()
}

func (w *Worker) tune() {
	free, bandwidth := w.tree.Volumes.TableRoom()
	w.writes.Tune(commit.Conditions{Debt: w.status.Load().Debt, RoomBytes: free - w.reserveBytes.Load(), BytesPerSec: bandwidth})
}

// measureCovered estimates the bytes of each table that a rewrite would drop for deleted ranges.
func (w *Worker) measureCovered(ctx context.Context) map[uint64]int64 {
	v, err := w.tree.Tables()
	if err != nil {
		return nil
	}
	defer w.tree.Drop(v)
	covered, oldest := map[uint64]int64{}, w.tree.OldestSnapshot()
	for num, table := range v.ByNum {
		var bytes, count int64
		for f := range v.Manifest.Deletes.Overlapping(table.Span) {
			if f.Seq > oldest || !hides(f, table.Table) {
				continue
			}
			if count++; count <= maxMeasuredFragments {
				bytes += measure(ctx, table, f)
			} else if count*fragmentRent >= table.Bytes {
				break
			}
		}
		if count > 0 {
			covered[num] = count * (bytes/min(count, maxMeasuredFragments) + fragmentRent)
		}
	}
	return covered
}

// measure returns 0 for a table that cannot be read: whoever needs its data will report that.
func measure(ctx context.Context, table *tree.Table, f rangedel.Fragment) int64 {
	span := table.Span.Intersect(f.Span)
	from, _ := table.OffsetOf(ctx, span.Start)
	to, _ := table.OffsetOf(ctx, span.End)
	return max(to-from, 0)
}
