// Package prefix says which prefixes of a key are put in filters, so that a scan of one can pass over most tables.
package prefix

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
)

// MaxPerKey bounds the prefixes of one key, and so the size of filters. Only its shortest count.
const MaxPerKey = 16

// Rule says where prefixes end. The zero Rule gives none.
type Rule struct {
	EndBytes string // ascending, without repeats
	Lengths  []int  // likewise
}

// NewRule checks a user's settings, and puts them in order.
func NewRule(endBytes string, lengths []int) (Rule, error) {
	ends := []byte(endBytes)
	slices.Sort(ends)
	r := Rule{string(slices.Compact(ends)), slices.Compact(slices.Sorted(slices.Values(lengths)))}
	for _, n := range r.Lengths {
		switch {
		case n < 0:
			return Rule{}, fmt.Errorf("a length is negative: %d", n)
		case n == 0 || n > keys.MaxKeyBytes:
			return Rule{}, fmt.Errorf("a length must be from 1 to %d, the longest key, but is %d", keys.MaxKeyBytes, n)
		}
	}
	if len(r.Lengths) > MaxPerKey {
		return Rule{}, fmt.Errorf("%d lengths are given, and the most is %d", len(r.Lengths), MaxPerKey)
	}
	return r, nil
}

// IsZero reports whether r gives no key a prefix.
func (r Rule) IsZero() bool { return r.EndBytes == "" && len(r.Lengths) == 0 }

// Equal reports whether two rules are the same.
func (r Rule) Equal(o Rule) bool {
	return r.EndBytes == o.EndBytes && slices.Equal(r.Lengths, o.Lengths)
}

// AppendEnds appends the lengths of key's prefixes, shortest first. Whether a
// prefix counts depends on its own bytes alone, so it counts in every key that has it.
func (r Rule) AppendEnds(ends []int, key []byte) []int {
	var isEnd [256 / 64]uint64
	for _, b := range []byte(r.EndBytes) {
		isEnd[b/64] |= 1 << (b % 64)
	}
	lengths, limit := r.Lengths, len(ends)+MaxPerKey
	for i := 0; i < len(key) && len(ends) < limit && (len(lengths) > 0 || r.EndBytes != ""); i++ {
		if len(lengths) > 0 && lengths[0] == i+1 {
			ends, lengths = append(ends, i+1), lengths[1:]
		} else if isEnd[key[i]/64]>>(key[i]%64)&1 == 1 {
			ends = append(ends, i+1)
		}
	}
	return ends
}

// Longest returns the longest of key's prefixes, or nil.
func (r Rule) Longest(key []byte) []byte {
	var buf [MaxPerKey]int
	ends := r.AppendEnds(buf[:0], key)
	if len(ends) == 0 {
		return nil
	}
	return key[:ends[len(ends)-1]]
}

// Common returns the bytes that every key in span begins with.
func Common(span keys.Span) []byte {
	start, end := span.Start, span.End
	n := keys.SharedPrefix(start, end)
	if len(end) > 0 {
		endsAtNextByte := n < len(start) && len(end) == n+1 && end[n] == start[n]+1
		if !endsAtNextByte {
			return start[:n]
		}
		n++
	}
	for n < len(start) && start[n] == 0xff { // no key in span can go higher here
		n++
	}
	return start[:n]
}

// Append appends r's encoding:
//
//	| count of end bytes | end bytes | count of lengths | lengths |
func (r Rule) Append(b []byte) []byte {
	b = wire.AppendInts(wire.AppendBytes(b, []byte(r.EndBytes)), len(r.Lengths))
	return wire.AppendInts(b, r.Lengths...)
}

// Decode reads what Append wrote.
func Decode(d *wire.Decoder) Rule {
	endBytes := string(d.Bytes())
	var lengths []int
	for range d.Items() {
		lengths = append(lengths, int(min(d.Int(), keys.MaxKeyBytes+1)))
	}
	r, err := NewRule(endBytes, lengths)
	if err != nil {
		d.Fail()
	}
	return r
}
