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

// Sieve decides which versions a flush or merge keeps: those that some reader
// sees, and any that are later than every reader.
type Sieve struct {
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
func (s *Sieve) Judge(e *keys.Entry) (v Verdict) {
	v.Newest = !s.started || !bytes.Equal(e.Key, s.key)
	if v.Newest {
		s.key, s.started = append(s.key[:0], e.Key...), true
	}
	reader := sort.Search(len(s.Readers), func(i int) bool { return s.Readers[i].Seq >= e.Seq })
	hidden := !v.Newest && reader == s.reader
	s.reader = reader
	if reader < len(s.Readers) && (hidden || s.Readers[reader].Deletes.Covering(e) != nil) {
		return v
	}
	v.Keep, v.Pinned = e.Payload, !v.Newest
	if reader < len(s.Readers) && s.Horizon.Hides(e) {
		v.Keep = keys.Tombstone // or an older value would reappear
	}
	if s.Bottom && v.Keep.Kind() == keys.Delete {
		if v.Pinned = true; reader == 0 {
			v.Keep = nil
		}
	}
	return v
}
