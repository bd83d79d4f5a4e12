package view

import (
	"context"
	"iter"
	"math"
	"slices"

	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
	"github.com/sluice/sluice/sstable"
)

// Estimate returns about how many bytes and entries are stored in span, apart from what
// deleted ranges hide. It reads no data block.
func (v *View) Estimate(ctx context.Context, span keys.Span) (bytes, entries int64, _ error) {
	if span.Empty() {
		return 0, 0, nil
	}
	isValue := func(e *keys.Entry) bool { return e.Payload.Kind() != keys.Delete && v.Deletes.Covering(e) == nil }
	for _, mem := range v.state.Mems {
		memBytes, memEntries := mem.Measure(span, v.Seq, isValue)
		bytes, entries = bytes+memBytes, entries+memEntries
	}
	deletes := flatten(v.Deletes, span)
	var sum sstable.Amount
	for _, run := range v.state.Runs {
		for _, table := range run.Overlapping(span) {
			for part := range surviving(deletes, table.Span.Intersect(span), table.Newest()) {
				if err := ctx.Err(); err != nil {
					return 0, 0, err
				}
				amount, err := table.Measure(ctx, part)
				if err != nil {
					return 0, 0, err
				}
				sum.Bytes += amount.Bytes
				sum.Entries += amount.Entries
			}
		}
	}
	return bytes + int64(math.Round(sum.Bytes)), entries + int64(math.Round(sum.Entries)), nil
}

// flatten returns one set that deletes in span what the whole stack does.
func flatten(stack rangedel.Stack, span keys.Span) (flat rangedel.Set) {
	for _, set := range slices.Backward(stack) {
		if flat.Empty() {
			flat = set
			continue
		}
		for f := range set.Overlapping(span) {
			flat = flat.With(f)
		}
	}
	return flat
}

// surviving yields the parts of span that no range deleted after seq covers. Some may be empty.
func surviving(deletes rangedel.Set, span keys.Span, seq keys.Seq) iter.Seq[keys.Span] {
	return func(yield func(keys.Span) bool) {
		rest := span
		for f := range deletes.Overlapping(span) {
			if f.Seq <= seq {
				continue
			}
			// An empty start would read as no upper bound.
			if len(f.Start) > 0 && !yield(keys.Span{Start: rest.Start, End: f.Start}) {
				return
			}
			if len(f.End) == 0 {
				return
			}
			rest.Start = f.End
		}
		yield(rest)
	}
}
