package commit

import (
	"sync/atomic"

	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
)

// history lists what recent commits wrote, for transactions to check their reads
// against. Only they and the hidden commits keep its older records from the collector.
// It changes under the pipeline's lock, but following its links needs none.
type history struct {
	newest   *record
	revealed *record      // the newest that readers see
	txns     atomic.Int64 // rises only under the lock
}

// record is one commit. Once it is in the history, only next changes.
type record struct {
	seq     keys.Seq
	written batch.Batch // without values
	total   int         // the writes in this record and all before it
	next    atomic.Pointer[record]
}

func recordOf(b *batch.Batch) *record {
	r := new(record)
	for key, payload := range b.All() {
		if payload.Kind() != keys.DeleteRange {
			payload = keys.Tombstone
		}
		r.written.Add(key, payload, nil)
	}
	return r
}

func recordOfSpans(spans rangedel.Set) *record {
	r := new(record)
	for s := range spans.All() {
		r.written.Add(s.Start, keys.Payload{byte(keys.DeleteRange)}, s.End)
	}
	return r
}

// touches reports whether r wrote to any of spans.
func (r *record) touches(spans rangedel.Set) bool {
	for key, payload := range r.written.All() {
		if payload.Kind() != keys.DeleteRange {
			if spans.Find(key) != nil {
				return true
			}
		} else if deleted := (keys.Span{Start: key, End: payload.Body()}); !deleted.Empty() {
			for range spans.Overlapping(deleted) {
				return true
			}
		}
	}
	return false
}

func (h *history) init() {
	h.newest = new(record)
	h.revealed = h.newest
}

func (h *history) push(seq keys.Seq, r *record) {
	r.seq, r.total = seq, h.newest.total+r.written.Count
	h.newest.next.Store(r)
	h.newest = r
}

func (h *history) reveal(seq keys.Seq) {
	for r := h.revealed.next.Load(); r != nil && r.seq <= seq; r = r.next.Load() {
		h.revealed = r
	}
}
