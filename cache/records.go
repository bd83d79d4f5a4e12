package cache

import (
	"encoding/binary"
	"sync"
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

	forgetting sync.Mutex
	forgotten  atomic.Pointer[forgotten] // read under the lock of the record's shard, so that no sweep comes between

	occupied  atomic.Bool // a record may have been stored
	filled    atomic.Bool // by a reader, since the last Advance
	wanted    atomic.Bool // filled, as it was at the last Advance
	keepsNone atomic.Bool
}

// minUnaskedBytes: a smaller record is kept on writing only while there are readers. It
// would slow a bulk load by a third, and take more memory than it does in a block.
const minUnaskedBytes = 192

// NewRecords returns an empty record cache in c.
func NewRecords(c *Cache) *Records {
	r := &Records{cache: c, owner: c.NewOwner()}
	r.forgotten.Store(new(forgotten))
	return r
}

// Get returns the cached version of key, with its payload copied into *buf.
func (r *Records) Get(key []byte, buf *[]byte) (keys.Entry, bool) { return r.get(key, true, buf) }

func (r *Records) get(key []byte, used bool, buf *[]byte) (e keys.Entry, ok bool) {
	r.cache.View(r.owner, key, used, func(value []byte) {
		if e, ok = r.forgotten.Load().decode(key, value); ok {
			*buf = append((*buf)[:0], e.Payload...)
			e.Payload = *buf
		}
	})
	return e, ok
}

// Fill offers a live version that a reader at readSeq found in the tables.
func (r *Records) Fill(e *keys.Entry, readSeq keys.Seq) {
	raise(&r.filled)
	r.set(e, readSeq, Probation)
}

// Advance announces that the writes up to seq are about to be found only in tables.
func (r *Records) Advance(seq keys.Seq) {
	r.floor.Store(seq)
	r.wanted.Store(r.filled.Swap(false))
	r.keepsNone.Store(false)
}

// KeepSmall has Update keep small records until the next Advance, as if there were readers.
func (r *Records) KeepSmall() { r.wanted.Store(true) }

// KeepNone has Update only drop outdated records, until the next Advance.
func (r *Records) KeepNone() { r.keepsNone.Store(true) }

// Update records the newest version of a key, which may be its deletion, or an Add that leaves its value unknown.
func (r *Records) Update(e *keys.Entry) {
	if r.keepsWritten(e.Payload) {
		r.set(e, keys.MaxSeq, Written)
	} else if r.occupied.Load() {
		r.cache.Delete(r.owner, e.Key)
	}
}

func (r *Records) keepsWritten(p keys.Payload) bool {
	if p.Kind() == keys.Delete || p.Kind() == keys.Add || r.keepsNone.Load() {
		return false
	}
	return len(p) >= minUnaskedBytes || r.wanted.Load()
}

func (r *Records) set(e *keys.Entry, readSeq keys.Seq, how Admission) {
	raise(&r.occupied) // before the floor is read, so that whoever raises that sees this
	s, hash := r.cache.lock(r.owner, e.Key)
	defer s.mu.Unlock()
	// The generation is read before the floor. Otherwise an Advance and a Forget could come
	// between the two, and leave an outdated record in the new generation.
	var header [2 * binary.MaxVarintLen64]byte
	it := item{r.owner, e.Key, r.forgotten.Load().appendHeader(header[:0], e.Seq), e.Payload, Record}
	if readSeq >= r.floor.Load() {
		s.set(hash, it, how, r.cache.MaxEntryBytes())
	}
}

// raise sets a flag without writing to memory that every reader shares, once it is set.
func raise(flag *atomic.Bool) {
	if !flag.Load() {
		flag.Store(true)
	}
}
