package background

import (
	"context"

	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/rangedel"
)

const (
	// fragmentBytes counts a deleted range as this much garbage, since until it is
	// merged away it takes memory and a place in the manifest.
	fragmentBytes = 4 << 10
	// maxMeasuredFragments bounds the work of estimating what ranges delete from one table.
	maxMeasuredFragments = 16
)

// coverage is an estimate of the bytes of each table that a rewrite would drop for deleted ranges.
// It is kept while it holds, since making it can take reads.
type coverage struct {
	basis
	bytes map[uint64]int64
}

// measureCovered brings w.covered up to date.
func (w *Worker) measureCovered(ctx context.Context) {
	v, err := w.tree.Tables()
	if err != nil {
		return
	}
	defer w.tree.Drop(v)
	c := &coverage{basisOf(w.tree, v.Manifest), map[uint64]int64{}}
	if c.basis == w.covered.Load().basis {
		return
	}
	for num, table := range v.ByNum {
		if bytes := c.coveredIn(ctx, table); bytes > 0 {
			c.bytes[num] = bytes
		}
	}
	if old := w.covered.Swap(c); len(old.bytes)+len(c.bytes) > 0 {
		w.Review() // for the estimate of garbage
	}
}

func (c *coverage) coveredIn(ctx context.Context, table *tree.Table) int64 {
	var bytes, count int64
	for f := range tree.Hiding(c.manifest.Deletes, table.Table) {
		if f.Seq > c.oldestReader {
			continue
		}
		count++
		if count <= maxMeasuredFragments {
			bytes += measure(ctx, table, f)
		} else if count*fragmentBytes >= table.Bytes {
			break
		}
	}
	if count == 0 {
		return 0
	}
	return count * (bytes/min(count, maxMeasuredFragments) + fragmentBytes)
}

// measure returns 0 for a table that cannot be read: whoever needs its data will report that.
func measure(ctx context.Context, table *tree.Table, f rangedel.Fragment) int64 {
	span := table.Span.Intersect(f.Span)
	from, _ := table.OffsetOf(ctx, span.Start)
	to, _ := table.OffsetOf(ctx, span.End)
	return max(to-from, table.EntryBytes(span.Start))
}
