// Package memtable holds recent writes, off the Go heap, in three forms: a journal in
// commit order, from which the log copies; a hash table, for point reads; and a skip
// list, which only scans pay for.
//
// One goroutine at a time may write or use the journal. Readers need no lock.
package memtable

import (
	"math"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/sluice/sluice/internal/arena"
	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
	"github.com/sluice/sluice/internal/wire"
)

const (
	// What a write costs on average, apart from its key and payload.
	entryBytes       = keyOffset + 2*wordBytes + versionBytes + hashBytes
	rangeDeleteBytes = 512 // on the heap
	typicalKeyBytes  = 16
)

// Memtable is counted by reference, and starts with one.
type Memtable struct {
	nodes   nodes
	byKey   hashTable
	inOrder skiplist
	journal journal
	deletes rangedel.Set
	first   keys.Seq
	last    keys.Seq

	sorted     []item
	sortMemory []byte

	bytes    atomic.Int64
	refs     atomic.Int32
	expiring atomic.Bool

	// Skipped counts the dead entries that readers have stepped over.
	Skipped atomic.Int64
}

// New returns an empty memtable whose first write will follow seq.
func New(a *arena.Arena, seq keys.Seq) *Memtable {
	m := &Memtable{first: seq + 1, last: seq}
	m.nodes.init(a)
	m.byKey.resize(&m.nodes, firstSlots)
	m.inOrder.init(&m.nodes)
	m.journal.init(a, seq)
	m.refs.Store(1)
	return m
}

// Cost estimates the bytes that b will take in a memtable.
func Cost(b *batch.Batch) int64 { return int64(len(b.Data) + b.Count*(entryBytes+typicalKeyBytes)) }

// EntryCost estimates the bytes that e takes in a memtable.
func EntryCost(e *keys.Entry) int64 { return int64(2*len(e.Key) + len(e.Payload) + entryBytes) }

// Add applies b, and returns the sequence number of its last write.
func (m *Memtable) Add(b *batch.Batch) keys.Seq {
	size := len(b.Data)
	for d := (wire.Decoder{Rest: b.Data}); len(d.Rest) > 0; {
		rest := d.Rest
		key := d.Bytes()
		afterKey := len(d.Rest)
		payload := keys.Payload(d.Bytes())
		m.last++
		at := m.journal.append(rest[:len(rest)-len(d.Rest)])
		if payload.Kind() == keys.DeleteRange {
			span := keys.Span{Start: key, End: payload.Body()}.Clone()
			m.deletes = m.deletes.With(rangedel.Fragment{Span: span, Seq: m.last})
			size += rangeDeleteBytes + len(key) + len(payload)
		} else {
			at.offset += uint32(len(rest) - afterKey)
			size += m.insert(key, at)
			if payload.Deadline() != 0 && !m.expiring.Load() {
				m.expiring.Store(true)
			}
		}
	}
	m.journal.endBatch(m.last)
	m.bytes.Add(int64(size))
	return m.last
}

// insert adds the last write as a version of key, and returns the memory that took.
func (m *Memtable) insert(key []byte, payload place) int {
	hash, seq := uint32(xxhash.Sum64(key)), uint32(m.last-m.first)
	if n := m.byKey.find(&m.nodes, key, hash); n != nil {
		m.nodes.addVersion(n, seq, payload)
		return versionBytes
	}
	a, n := m.nodes.addNode(key, randomHeight())
	m.nodes.addVersion(n, seq, payload)
	m.inOrder.enqueue(a, n)
	m.byKey.insert(&m.nodes, hash, a)
	return len(n) + versionBytes + hashBytes
}

// Get returns the newest version of key that is no later than seq.
func (m *Memtable) Get(key []byte, seq keys.Seq) (keys.Entry, bool) {
	if n := m.byKey.find(&m.nodes, key, uint32(xxhash.Sum64(key))); n != nil && seq >= m.first {
		if v := m.visible(n, seq); v != nil {
			return m.entry(n, v), true
		}
	}
	return keys.Entry{}, false
}

func (m *Memtable) visible(n node, seq keys.Seq) version {
	return m.nodes.visible(n, uint32(min(seq-m.first, math.MaxUint32)))
}

func (m *Memtable) entry(n node, v version) keys.Entry {
	return keys.Entry{Key: n.key(), Seq: m.first + keys.Seq(v.seq()), Payload: m.journal.field(v.payload())}
}

// Deletes returns the ranges deleted so far. Only the writer may call it until writing has ended.
func (m *Memtable) Deletes() rangedel.Set { return m.deletes }

// First returns the sequence number of the first write.
func (m *Memtable) First() keys.Seq { return m.first }

// Last returns the last sequence number used, under the same rule as Deletes.
func (m *Memtable) Last() keys.Seq { return m.last }

// Bytes returns the size of the contents; it is 0 only if there are none.
func (m *Memtable) Bytes() int64 { return m.bytes.Load() }

// Expiring reports whether any value has a deadline.
func (m *Memtable) Expiring() bool { return m.expiring.Load() }

// Ref keeps m, and the entries read from it, valid until Unref.
func (m *Memtable) Ref() { m.refs.Add(1) }

// tryRef is Ref for a caller that holds no reference. It fails if m has been freed.
func (m *Memtable) tryRef() bool {
	for {
		refs := m.refs.Load()
		if refs == 0 {
			return false
		}
		if m.refs.CompareAndSwap(refs, refs+1) {
			return true
		}
	}
}

// Unref drops a reference, and frees the memory with the last.
func (m *Memtable) Unref() {
	if m.refs.Add(-1) == 0 {
		for _, slots := range m.byKey.memory {
			m.nodes.arena.Free(slots)
		}
		if m.sortMemory != nil {
			m.nodes.arena.Free(m.sortMemory)
		}
		m.nodes.free()
		m.journal.writes.free()
		// Idle cursors keep m itself.
		m.byKey.memory, m.sorted, m.sortMemory = nil, nil, nil
		m.byKey.slots.Store(nil)
	}
}
