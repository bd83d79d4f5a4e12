package compaction

import (
	"bytes"
	"sort"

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

	key     []byte
	started bool
	reader  int // the oldest that could see the previous version
}

// Verdict is what to do with a version.
type Verdict struct {
	Keep   keys.Payload // nil to drop it
	Newest bool         // it is its key's first version here
	Pinned bool         // it is kept only for snapshots
}

// Judge takes entries in the order of keys.Compare.
func (r *Retention) Judge(e *keys.Entry) (v Verdict) {
	v.Newest = !r.started || !bytes.Equal(e.Key, r.key)
	if v.Newest {
		r.key, r.started = append(r.key[:0], e.Key...), true
	}
	reader := sort.Search(len(r.Readers), func(i int) bool { return r.Readers[i].Seq >= e.Seq })
	hidden := !v.Newest && reader == r.reader
	r.reader = reader
	if reader < len(r.Readers) && (hidden || r.Readers[reader].Deletes.Covering(e) != nil) {
		return v
	}
	v.Keep, v.Pinned = e.Payload, !v.Newest
	if reader < len(r.Readers) && r.Horizon.Hides(e) {
		v.Keep = keys.Tombstone // or an older value would reappear
	}
	if r.Bottom && v.Keep.Kind() == keys.Delete {
		if v.Pinned = true; reader == 0 {
			v.Keep = nil
		}
	}
	return v
}
