package cache

import (
	"encoding/binary"
	"sync/atomic"

	"github.com/sluice/sluice/internal/keys"
)

// Records caches, for one store, the newest version of a key in its tables.
// Readers look here only after the memtables.
//
// A slow reader must not store a version that has since been replaced. So before
// writes leave the memtables, their owner calls Advance and then corrects every
// record that they affect; and Fill refuses, under the same lock as those
// corrections, any reader from before the Advance.
type Records struct {
	cache *Cache
	owner Owner
	floor atomic.Uint64
}

// NewRecords returns an empty record cache in c.
func NewRecords(c *Cache) *Records { return &Records{cache: c, owner: c.NewOwner()} }

// Get returns the cached version of key, with its payload copied into *buf.
func (r *Records) Get(key []byte, buf *[]byte) (e keys.Entry, ok bool) {
	ok = r.cache.View(r.owner, key, true, func(value []byte) {
		seq, n := binary.Uvarint(value)
		*buf = append((*buf)[:0], value[n:]...)
		e = keys.Entry{Key: key, Seq: seq, Payload: *buf}
	})
	return e, ok
}

// Fill offers a live version that a reader at readSeq found in the tables.
func (r *Records) Fill(e *keys.Entry, readSeq keys.Seq) { r.set(e, readSeq, Probation) }

// Advance announces that the writes up to seq are about to be found only in tables.
func (r *Records) Advance(seq keys.Seq) { r.floor.Store(seq) }

// Update records the newest version of a key, which may be its deletion.
func (r *Records) Update(e *keys.Entry) {
	if e.Payload.Kind() == keys.Delete {
		r.cache.Delete(r.owner, e.Key)
	} else {
		r.set(e, keys.MaxSeq, Written)
	}
}

// Forget removes the records whose keys match.
func (r *Records) Forget(match func(key []byte) bool) { r.cache.Sweep(r.owner, match) }

func (r *Records) set(e *keys.Entry, readSeq keys.Seq, how Admission) {
	var seq [binary.MaxVarintLen64]byte
	it := item{r.owner, e.Key, binary.AppendUvarint(seq[:0], e.Seq), e.Payload, Record}
	s, hash := r.cache.lock(r.owner, e.Key)
	defer s.mu.Unlock()
	if readSeq >= r.floor.Load() {
		s.set(hash, it, how, r.cache.MaxEntryBytes())
	}
}
