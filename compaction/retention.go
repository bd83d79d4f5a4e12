package compaction

import (
	"bytes"
	"sort"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/expiry"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
)

// Reader is a moment at which the store must still read the same after a rewrite.
type Reader struct {
	Seq     keys.Seq
	Deletes rangedel.Stack
}

// Retention decides which versions a flush or merge keeps: those that some reader
// sees, and any that are later than every reader.
type Retention struct {
	Readers []Reader       // oldest first, and at least one
	Horizon expiry.Horizon // values that it hides are seen by no reader
	Bottom  bool           // no older version of any key exists elsewhere

	HasAdds bool         // the inputs have any, so they must pass through Fold
	Codec   *codec.Codec // for Fold
	Outside Outside      // nil if the store has no Adds, and for an ingest

	key      []byte
	started  bool
	reader   int  // the oldest that could see the previous version
	underAdd bool // the previous version is an Add that was kept
	stub     [keys.MaxHeaderBytes]byte
}

// Verdict is what to do with a version.
type Verdict struct {
	Keep   keys.Payload // nil to drop it
	Newest bool         // it is its key's first version here
	Pinned bool         // it is kept only for snapshots
}

// readerOf returns the oldest reader that could see the write seq, or len(r.Readers).
func (r *Retention) readerOf(seq keys.Seq) int {
	return sort.Search(len(r.Readers), func(i int) bool { return r.Readers[i].Seq >= seq })
}

// Judge takes entries in the order of keys.Compare, as Fold yields them.
func (r *Retention) Judge(e *keys.Entry) (v Verdict) {
	v.Newest = !r.started || !bytes.Equal(e.Key, r.key)
	if v.Newest {
		r.key, r.started = append(r.key[:0], e.Key...), true
	}
	reader, underAdd := r.readerOf(e.Seq), r.underAdd && !v.Newest
	sameReader := !v.Newest && reader == r.reader && reader < len(r.Readers)
	r.reader, r.underAdd = reader, false
	if overwritten := sameReader && !underAdd; overwritten || r.rangeDeleted(e, reader) {
		return v
	}
	v.Keep, v.Pinned = e.Payload, !v.Newest && !sameReader
	if e.Payload.Kind() == keys.Add {
		r.underAdd = true
		return v
	}
	if deadline := e.Payload.Deadline(); deadline != 0 && r.expired(e, reader) {
		// An Add from before the deadline has expired with the value. Without the deadline, it would start a new counter.
		if r.Outside != nil && (underAdd || v.Newest && r.Outside.AddAbove(e)) {
			r.Outside.KeepExpired(e)
			v.Keep = keys.AppendHeader(r.stub[:0], keys.Delete, deadline)
			return v
		}
		v.Keep = keys.Tombstone // or an older value would reappear
	}
	if r.Bottom && v.Keep.Kind() == keys.Delete {
		// Only snapshots can need this tombstone, and none does if even the oldest reader sees it.
		v.Pinned = true
		if reader == 0 {
			v.Keep = nil
		}
	}
	return v
}

// rangeDeleted reports whether even e's oldest reader finds it in a deleted range.
func (r *Retention) rangeDeleted(e *keys.Entry, reader int) bool {
	return reader < len(r.Readers) && r.Readers[reader].Deletes.Covering(e) != nil
}

// expired reports whether e, which has a deadline, is what is left of an expired value, or has expired for every reader.
func (r *Retention) expired(e *keys.Entry, reader int) bool {
	return e.Payload.Kind() == keys.Delete || reader < len(r.Readers) && r.Horizon.Hides(e)
}
