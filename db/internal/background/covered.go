package background

import (
	"context"

	"github.com/sluice/sluice/db/internal/manifest"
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
// A table's is kept until another range reaches it, since making it can take reads.
type coverage struct {
	basis
	bytes map[*manifest.Table]int64
}

// measureCovered brings w.covered up to date.
func (w *Worker) measureCovered(ctx context.Context) {
	v, err := w.tree.Tables()
	if err != nil {
		return
	}
	defer w.tree.Drop(v)
	c := &coverage{basisOf(w.tree, v.Manifest), map[*manifest.Table]int64{}}
	previous := w.covered.Load()
	if c.basis == previous.basis {
		return
	}
	for _, table := range v.ByNum {
		bytes, known := previous.bytes[table.Table]
		if !known || c.manifest.Deletes.AnyBetween(previous.oldestReader+1, c.oldestReader, table.Span) {
			bytes = c.coveredIn(ctx, table)
		}
		if bytes > 0 {
			c.bytes[table.Table] = bytes
		}
	}
	w.covered.Store(c)
	if len(previous.bytes)+len(c.bytes) > 0 {
		w.Review() // for the estimate of garbage
	}
}

func (c *coverage) coveredIn(ctx context.Context, table *tree.Table) int64 {
	var bytes, count int64
	for f := range tree.Hiding(c.manifest.Deletes, table.Table, c.oldestReader) {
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
