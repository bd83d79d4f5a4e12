// Package memtable holds recent writes, off the Go heap, in two orders: as a
// journal in commit order, from which the log copies, and as a skip list by key.
//
// One goroutine at a time may write or use the journal. Readers need no lock.
package memtable

import (
	"bytes"
	"sync/atomic"

	"github.com/sluice/sluice/internal/arena"
	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
	"github.com/sluice/sluice/internal/wire"
)

// rangeDeleteBytes is what a deleted range costs on the heap, apart from its keys.
const rangeDeleteBytes = 512

// Memtable is counted by reference, and starts with one.
type Memtable struct {
	list    skiplist
	journal journal
	deletes rangedel.Set
	first   keys.Seq
	last    keys.Seq

	bytes atomic.Int64
	refs  atomic.Int32

	// Skipped counts the dead entries that readers have stepped over.
	Skipped atomic.Int64
}

// New returns an empty memtable whose first write will follow seq.
func New(a *arena.Arena, seq keys.Seq) *Memtable {
	m := &Memtable{first: seq + 1, last: seq}
	m.list.init(a)
	m.journal.init(a, seq)
	m.refs.Store(1)
	return m
}

// Cost estimates the bytes that b will take in a memtable.
func Cost(b *batch.Batch) int64 { return int64(len(b.Data) + b.Count*(nodeBytes+typicalKeyBytes)) }

// EntryCost estimates the bytes that e takes in a memtable.
func EntryCost(e *keys.Entry) int64 { return int64(2*len(e.Key) + len(e.Payload) + nodeBytes) }

// Add applies b, and returns the sequence number of its last write.
func (m *Memtable) Add(b *batch.Batch) keys.Seq {
	size := len(b.Data)
	for d := (wire.Decoder{Rest: b.Data}); len(d.Rest) > 0; {
		rest := d.Rest
		key, payload := d.Bytes(), keys.Payload(d.Bytes())
		m.last++
		end := m.journal.append(rest[:len(rest)-len(d.Rest)])
		if payload.Kind() == keys.DeleteRange {
			span := keys.Span{Start: key, End: payload.Body()}.Clone()
			m.deletes = m.deletes.With(rangedel.Fragment{Span: span, Seq: m.last})
			size += rangeDeleteBytes + len(key) + len(payload)
		} else {
			size += m.list.insert(key, m.last, end, len(payload))
		}
	}
	m.journal.endBatch(m.last)
	m.bytes.Add(int64(size))
	return m.last
}

// Get returns the newest version of key that is no later than seq.
func (m *Memtable) Get(key []byte, seq keys.Seq) (keys.Entry, bool) {
	n := m.list.seek(key, seq, nil)
	if n == nil || !bytes.Equal(n.key(), key) {
		return keys.Entry{}, false
	}
	return m.entry(n), true
}

func (m *Memtable) entry(n node) keys.Entry {
	return keys.Entry{Key: n.key(), Seq: n.seq(), Payload: m.journal.before(n.payloadEnd(), n.payloadLen())}
}

// Deletes returns the ranges deleted so far. Only the writer may call it until writing has ended.
func (m *Memtable) Deletes() rangedel.Set { return m.deletes }

// First returns the sequence number of the first write.
func (m *Memtable) First() keys.Seq { return m.first }

// Last returns the last sequence number used, under the same rule as Deletes.
func (m *Memtable) Last() keys.Seq { return m.last }

// Bytes returns the size of the contents; it is 0 only if there are none.
func (m *Memtable) Bytes() int64 { return m.bytes.Load() }

// Ref keeps m, and the entries read from it, valid until Unref.
func (m *Memtable) Ref() { m.refs.Add(1) }

// Unref drops a reference, and frees the memory with the last.
func (m *Memtable) Unref() {
	if m.refs.Add(-1) == 0 {
		m.list.nodes.free()
		m.journal.writes.free()
	}
}
