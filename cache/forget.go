package cache

import (
	"encoding/binary"

	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
)

// Finding the records in a span would take a sweep of the whole cache. So Forget only
// notes the span and begins a generation. Each record says which generation stored it,
//
//	| generation | seq | payload |
//
// and counts as missing if a later one forgot its key.

const (
	// maxForgottenBytes bounds the notes. Past it, one sweep makes them all unnecessary.
	maxForgottenBytes = 512 << 10
	// noteBytes is what a span takes beside its keys.
	noteBytes = 128
)

// forgotten never changes.
type forgotten struct {
	generation uint64
	spans      rangedel.Set // since the last sweep, each with the generation that it began as its Seq
	bytes      int
}

// Forget drops the records whose keys lie in spans.
func (r *Records) Forget(spans rangedel.Set) {
	if spans.Empty() || !r.occupied.Load() {
		return
	}
	r.forgetting.Lock()
	defer r.forgetting.Unlock()
	next := *r.forgotten.Load()
	next.generation++
	for f := range spans.All() {
		next.spans = next.spans.With(rangedel.Fragment{Span: f.Span, Seq: next.generation})
		next.bytes += noteBytes + len(f.Start) + len(f.End)
	}
	r.forgotten.Store(&next)
	if next.bytes > maxForgottenBytes {
		r.cache.sweep(r.owner, func(key, value []byte) bool {
			_, current := next.decode(key, value)
			return !current
		})
		r.forgotten.Store(&forgotten{generation: next.generation})
	}
}

// appendHeader appends what precedes a record's payload.
func (f *forgotten) appendHeader(b []byte, seq keys.Seq) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(b, f.generation), seq)
}

// decode returns a record, which shares value's memory, and false if it has been forgotten.
func (f *forgotten) decode(key, value []byte) (_ keys.Entry, current bool) {
	generation, n := binary.Uvarint(value)
	if generation < f.generation {
		if span := f.spans.Find(key); span != nil && span.Seq > generation {
			return keys.Entry{}, false
		}
	}
	seq, m := binary.Uvarint(value[n:])
	return keys.Entry{Key: key, Seq: seq, Payload: value[n+m:]}, true
}
