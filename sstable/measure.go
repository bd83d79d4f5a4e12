package sstable

import (
	"bytes"
	"context"
	"slices"

	"github.com/sluice/sluice/internal/keys"
)

// Amount is an estimate of a part of a table. It is not rounded, since many small ones may be added up.
type Amount struct{ Bytes, Entries float64 }

// Measure estimates what the table holds in span, with that part's share of the index and filter.
// It reads no data block, and an index page only where an end of span lies within the table.
func (r *Reader) Measure(ctx context.Context, span keys.Span) (Amount, error) {
	span = r.meta.Span.Intersect(span)
	if span.Empty() {
		return Amount{}, nil
	}
	from, err := r.amountBefore(ctx, span.Start)
	if err != nil {
		return Amount{}, err
	}
	to, err := r.amountBefore(ctx, span.End)
	if err != nil {
		return Amount{}, err
	}
	return Amount{Bytes: max(to.Bytes-from.Bytes, 0), Entries: max(to.Entries-from.Entries, 0)}, nil
}

// amountBefore takes a key within the table's span, or its end.
func (r *Reader) amountBefore(ctx context.Context, key []byte) (Amount, error) {
	switch {
	case bytes.Equal(key, r.meta.Span.Start):
		return Amount{}, nil
	case bytes.Equal(key, r.meta.Span.End):
		return Amount{Bytes: float64(r.meta.Bytes), Entries: float64(r.meta.Entries)}, nil
	}
	sections, err := r.sections(ctx)
	if err != nil {
		return Amount{}, err
	}
	i := sections.search(key)
	s, entries := &sections[i], sections[i].entriesBefore
	var b Block
	var low, high []byte // between which b's keys lie
	err = r.viewIndex(ctx, s, func(data []byte) {
		page := indexPage(data)
		b = page.blockFor(sections, i, key)
		for earlier := range b.block {
			entries += int64(page.entries(earlier))
		}
		high = page.separator(s, b.block)
		switch {
		case b.block > 0:
			low = page.separator(s, b.block-1)
		case i > 0:
			low = sections[i-1].last.bytes()
		default:
			low = r.meta.Span.Start
		}
	})
	if err != nil {
		return Amount{}, err
	}
	part := interpolate(low, key, high)
	return Amount{
		Bytes:   (float64(b.start) + part*float64(b.size())) * float64(r.meta.Bytes) / float64(r.meta.IndexOffset),
		Entries: float64(entries) + part*float64(b.entries),
	}, nil
}

// interpolate guesses what part of the keys from low to high lie before key. It reads
// the first few bytes in which the three differ as the digits of fractions.
func interpolate(low, key, high []byte) float64 {
	const places = 4
	shared := min(keys.SharedPrefix(low, high), keys.SharedPrefix(low, key))
	cut := func(k []byte) []byte { return k[shared:min(len(k), shared+places)] }
	digits := alphabetOf(slices.Concat(cut(low), cut(key), cut(high)))
	value := func(k []byte) (v float64) {
		for _, digit := range slices.Backward(cut(k)) {
			v = (v + float64(bytes.IndexByte(digits, digit))) / float64(len(digits))
		}
		return v
	}
	width := value(high) - value(low)
	if width <= 0 {
		return 0
	}
	return min(max((value(key)-value(low))/width, 0), 1)
}

// alphabetOf guesses, in order, the bytes that keys are made of: decimal or
// hexadecimal digits, or else all from the least to the greatest in a sample.
func alphabetOf(sample []byte) (alphabet []byte) {
	for _, digits := range []string{"0123456789", "0123456789abcdef"} {
		if len(bytes.Trim(sample, digits)) == 0 {
			return []byte(digits)
		}
	}
	for b, last := int(slices.Min(sample)), int(slices.Max(sample)); b <= last; b++ {
		alphabet = append(alphabet, byte(b))
	}
	return alphabet
}
