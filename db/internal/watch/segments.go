package watch

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/sluice/sluice/internal/keys"
)

// segment is the keys from its start to the next segment's. Each watcher has all of them or none.
type segment struct {
	start    []byte
	bounds   int // how many watchers begin or end at start
	watchers int
	direct   []*watcher // up to maxDirect of them
	marked   bool
}

// segments is in key order.
type segments struct {
	list []*segment
	// heads holds, for each start, the 8 bytes that follow the prefix which all starts share.
	// Comparing those makes a search several times quicker than comparing keys does.
	heads  []uint64
	prefix []byte
}

func (s *segments) add(w *watcher) {
	if w.span.Empty() {
		return
	}
	s.addBound(w.span.Start)
	if len(w.span.End) > 0 {
		s.addBound(w.span.End)
	}
	for _, seg := range s.overlapping(w.span) {
		seg.watchers++
		if len(seg.direct) < maxDirect {
			seg.direct = append(seg.direct, w)
		}
	}
}

func (s *segments) remove(w *watcher) {
	if w.span.Empty() {
		return
	}
	for _, seg := range s.overlapping(w.span) {
		seg.watchers--
		seg.direct = slices.DeleteFunc(seg.direct, func(other *watcher) bool { return other == w })
	}
	s.removeBound(w.span.Start)
	if len(w.span.End) > 0 {
		s.removeBound(w.span.End)
	}
}

// addBound makes a segment start at key, by cutting the one that holds it in two.
func (s *segments) addBound(key []byte) {
	i := s.after(key)
	seg := &segment{start: key, bounds: 1}
	if i > 0 {
		whole := s.list[i-1]
		if bytes.Equal(whole.start, key) {
			whole.bounds++
			return
		}
		seg.watchers, seg.direct = whole.watchers, slices.Clone(whole.direct)
	}
	if len(s.list) == 0 {
		s.prefix = key
	} else if !bytes.HasPrefix(key, s.prefix) {
		s.prefix = s.prefix[:keys.SharedPrefix(key, s.prefix)]
		for j, other := range s.list {
			s.heads[j] = s.head(other.start)
		}
	}
	s.list, s.heads = slices.Insert(s.list, i, seg), slices.Insert(s.heads, i, s.head(key))
}

func (s *segments) removeBound(key []byte) {
	i := s.after(key) - 1
	if s.list[i].bounds--; s.list[i].bounds == 0 { // so it has the same watchers as the one before
		s.list, s.heads = slices.Delete(s.list, i, i+1), slices.Delete(s.heads, i, i+1)
	}
}

// holding returns nil if key lies before every segment.
func (s *segments) holding(key []byte) *segment {
	if i := s.after(key); i > 0 {
		return s.list[i-1]
	}
	return nil
}

func (s *segments) overlapping(span keys.Span) []*segment {
	if span.Empty() {
		return nil
	}
	from, to := max(s.after(span.Start)-1, 0), len(s.list)
	if len(span.End) > 0 {
		to = s.after(span.End)
		if to > 0 && bytes.Equal(s.list[to-1].start, span.End) {
			to--
		}
	}
	return s.list[from:to]
}

// after returns the index of the first segment that starts after key.
func (s *segments) after(key []byte) int {
	switch bytes.Compare(key[:min(len(key), len(s.prefix))], s.prefix) {
	case -1:
		return 0
	case +1:
		return len(s.list)
	}
	head := s.head(key)
	low, high := 0, len(s.heads)
	for low < high {
		middle := (low + high) / 2
		if s.heads[middle] < head || s.heads[middle] == head && bytes.Compare(s.list[middle].start, key) <= 0 {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

func (s *segments) head(key []byte) uint64 {
	var padded [8]byte
	copy(padded[:], key[len(s.prefix):])
	return binary.BigEndian.Uint64(padded[:])
}
