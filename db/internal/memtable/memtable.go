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
	"github.com/sluice/sluice/internal/counter"
	"github.com/sluice/sluice/internal/expiry"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
	"github.com/sluice/sluice/internal/wire"
)

const (
	// What a write costs on average, apart from its key and payload.
	entryBytes       = keyOffset + 2*wordBytes + versionBytes + hashBytes
	rangeDeleteBytes = 512 // on the heap
	typicalKeyBytes  = 16
	addBytes         = tallyBytes + 8 // with its time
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

	stamped batch.Batch // one Add, on its way to the journal

	sorted     []item
	sortMemory []byte

	bytes    atomic.Int64
	refs     atomic.Int32
	expiring atomic.Bool
	hasAdds  atomic.Bool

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
func Cost(b *batch.Batch) int64 {
	return int64(len(b.Data) + b.Count*(entryBytes+typicalKeyBytes) + b.Adds*addBytes)
}

// EntryCost estimates the bytes that e takes in a memtable.
func EntryCost(e *keys.Entry) int64 { return int64(2*len(e.Key) + len(e.Payload) + entryBytes) }

// Add applies b, and returns the sequence number of its last write. Its Adds must have their time.
func (m *Memtable) Add(b *batch.Batch) keys.Seq { return m.add(b, nil) }

// AddAt is Add for a batch that is committing, whose Adds it gives the time.
func (m *Memtable) AddAt(b *batch.Batch, at expiry.Horizon) keys.Seq { return m.add(b, &at) }

func (m *Memtable) add(b *batch.Batch, stamp *expiry.Horizon) keys.Seq {
	size := len(b.Data)
	for d := (wire.Decoder{Rest: b.Data}); len(d.Rest) > 0; {
		rest := d.Rest
		key := d.Bytes()
		keyBytes := len(rest) - len(d.Rest)
		payload := keys.Payload(d.Bytes())
		m.last++
		write := rest[:len(rest)-len(d.Rest)]
		if stamp != nil && payload.Kind() == keys.Add {
			var buf [counter.TypicalPayloadBytes]byte
			m.stamped.Reset()
			m.stamped.Add(key, counter.Stamp(buf[:0], payload, *stamp), nil)
			size += len(m.stamped.Data) - len(write)
			write = m.stamped.Data
		}
		at := m.journal.append(write)
		if payload.Kind() == keys.DeleteRange {
			span := keys.Span{Start: key, End: payload.Body()}.Clone()
			m.deletes = m.deletes.With(rangedel.Fragment{Span: span, Seq: m.last})
			size += rangeDeleteBytes + len(key) + len(payload)
		} else {
			at.offset += uint32(keyBytes)
			size += m.insert(key, payload.Kind(), at)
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
func (m *Memtable) insert(key []byte, kind keys.Kind, payload place) int {
	hash := uint32(xxhash.Sum64(key))
	if n := m.byKey.find(&m.nodes, key, hash); n != nil {
		return m.addVersion(n, kind, payload)
	}
	a, n := m.nodes.addNode(key, randomHeight())
	size := m.addVersion(n, kind, payload)
	m.inOrder.enqueue(a, n)
	m.byKey.insert(&m.nodes, hash, a)
	return len(n) + size + hashBytes
}

func (m *Memtable) addVersion(n node, kind keys.Kind, payload place) (bytes int) {
	seq := uint32(m.last - m.first)
	if kind != keys.Add {
		m.nodes.addVersion(n, seq, payload, nil)
		return versionBytes
	}
	if !m.hasAdds.Load() {
		m.hasAdds.Store(true)
	}
	var buf [tallyBytes]byte
	m.nodes.addVersion(n, seq, payload, m.tallyFor(n, seq, counter.Parse(m.journal.field(payload))).append(buf[:0]))
	return versionBytes + tallyBytes
}

// Get returns the newest version of key that is no later than seq.
func (m *Memtable) Get(key []byte, seq keys.Seq) (keys.Entry, bool) {
	if n, v := m.find(key, seq); v != nil {
		return m.entry(n, v), true
	}
	return keys.Entry{}, false
}

func (m *Memtable) find(key []byte, seq keys.Seq) (node, version) {
	n := m.byKey.find(&m.nodes, key, uint32(xxhash.Sum64(key)))
	if n == nil || seq < m.first {
		return nil, nil
	}
	return n, m.visible(n, seq)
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
