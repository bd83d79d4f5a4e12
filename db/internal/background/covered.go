package background

import (
	"context"

	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
)

const (
	// fragmentRent counts a deleted range as this much garbage, since until it is
	// merged away it takes memory and a place in every manifest.
	fragmentRent = 4 << 10
	// maxMeasuredFragments bounds the work of estimating what ranges delete from one table.
	maxMeasuredFragments = 16
)

// coverage is an estimate of the bytes of each table that a rewrite would drop for deleted ranges.
// It is kept while it holds, since making it can take reads.
type coverage struct {
	of     *manifest.Manifest
	oldest keys.Seq
	bytes  map[uint64]int64
}

func (c *coverage) update(ctx context.Context, t *tree.Tree) {
	v, err := t.Tables()
	if err != nil {
		return
	}
	defer t.Drop(v)
	oldest := min(t.OldestSnapshot(), v.Manifest.FlushedSeq)
	if c.of == v.Manifest && c.oldest == oldest {
		return
	}
	*c = coverage{v.Manifest, oldest, map[uint64]int64{}}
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
			c.bytes[num] = count * (bytes/min(count, maxMeasuredFragments) + fragmentRent)
		}
	}
}

// measure returns 0 for a table that cannot be read: whoever needs its data will report that.
func measure(ctx context.Context, table *tree.Table, f rangedel.Fragment) int64 {
	span := table.Span.Intersect(f.Span)
	from, _ := table.OffsetOf(ctx, span.Start)
	to, _ := table.OffsetOf(ctx, span.End)
	return max(to-from, table.EntryBytes(span.Start))
}
