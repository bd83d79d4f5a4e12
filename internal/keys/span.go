package keys

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"sort"
)

// Span is the keys with Start <= key < End. An empty End means no upper bound.
type Span struct{ Start, End []byte }

// Before reports whether key lies before end, where an empty end is past every key.
func Before(key, end []byte) bool { return len(end) == 0 || bytes.Compare(key, end) < 0 }

// After returns the first key after key, in new memory.
func After(key []byte) []byte { return append(key[:len(key):len(key)], 0) }

// Empty reports whether s holds no key.
func (s Span) Empty() bool { return !Before(s.Start, s.End) }

// Contains reports whether key lies in s.
func (s Span) Contains(key []byte) bool {
	return bytes.Compare(s.Start, key) <= 0 && Before(key, s.End)
}

// Overlaps reports whether two spans, neither of them empty, share a key.
func (s Span) Overlaps(o Span) bool { return Before(s.Start, o.End) && Before(o.Start, s.End) }

// Union returns the smallest span that holds both.
func (s Span) Union(o Span) Span {
	if bytes.Compare(o.Start, s.Start) < 0 {
		s.Start = o.Start
	}
	if len(s.End) > 0 && Before(s.End, o.End) {
		s.End = o.End
	}
	return s
}

// Intersect returns the keys that are in both.
func (s Span) Intersect(o Span) Span {
	if bytes.Compare(o.Start, s.Start) > 0 {
		s.Start = o.Start
	}
	if len(o.End) > 0 && Before(o.End, s.End) {
		s.End = o.End
	}
	return s
}

// Clone returns a copy that shares no memory with s.
func (s Span) Clone() Span { return Span{bytes.Clone(s.Start), bytes.Clone(s.End)} }

// Overlapping returns where the items that overlap span lie. The items are in order and share no key.
func Overlapping[T any](items []T, spanOf func(T) Span, span Span) (from, to int) {
	from = sort.Search(len(items), func(i int) bool { return Before(span.Start, spanOf(items[i]).End) })
	rest := items[from:]
	return from, from + sort.Search(len(rest), func(i int) bool { return !Before(spanOf(rest[i]).Start, span.End) })
}

// SharedPrefix returns the length of the prefix that a and b have in common.
func SharedPrefix(a, b []byte) int {
	const wordBytes = 8
	i, n := 0, min(len(a), len(b))
	for ; i+wordBytes <= n; i += wordBytes {
		if differs := binary.LittleEndian.Uint64(a[i:]) ^ binary.LittleEndian.Uint64(b[i:]); differs != 0 {
			return i + bits.TrailingZeros64(differs)/8
		}
	}
	for i < n && a[i] == b[i] {
		i++
	}
	return i
}
