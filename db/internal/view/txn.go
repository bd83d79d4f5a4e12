package view

import (
	"bytes"
	"iter"
	"slices"
	"sync"

	"github.com/tidwall/btree"

	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/counter"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
)

// Txn is a transaction's own writes, which its views see above all else, and the
// keys that they have read from the store. It is safe for concurrent use.
type Txn struct {
	now int64

	mu       sync.Mutex
	writes   *btree.BTreeG[ownWrite]
	size     int
	deletes  rangedel.Set
	reads    rangedel.Set // used as a set of spans
	deadline int64
}

// ownWrite is all that a transaction has written to one key.
type ownWrite struct {
	keys.Entry // what its reads see
	// If put is not nil, it is a value that expires, and delta was added to it. Both are
	// committed, since their sum depends on whether the value has expired by then.
	put   keys.Payload
	delta int64
}

func at(key []byte) ownWrite { return ownWrite{Entry: keys.Entry{Key: key, Seq: keys.MaxSeq}} }

func (w ownWrite) size() int { return len(w.Key) + len(w.Payload.Body()) }

// NewTxn returns a transaction that has done nothing. Its reads are made at the time now.
func NewTxn(now int64) *Txn {
	less := func(a, b ownWrite) bool { return bytes.Compare(a.Key, b.Key) < 0 }
	return &Txn{now: now, writes: btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})}
}

// Set records a put or a delete, and keeps its slices.
func (t *Txn) Set(key []byte, p keys.Payload) {
	t.mu.Lock()
	defer t.mu.Unlock()
	w := at(key)
	w.Payload = p
	t.set(w)
}

func (t *Txn) set(w ownWrite) {
	t.size += w.size()
	if old, replaced := t.writes.Set(w); replaced {
		t.size -= old.size()
	}
}

// Add records an addition, and keeps key.
func (t *Txn) Add(key []byte, delta int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	w, written := t.writes.Get(at(key))
	switch {
	case !written && t.deletes.Find(key) == nil:
		w = at(key)
		w.Payload = counter.Add{Delta: delta}.Append(nil)
	case !written:
		w = at(key)
		w.Payload = t.sum(keys.Tombstone, delta)
	case w.Payload.Kind() == keys.Add:
		w.Payload = counter.Add{Delta: counter.Parse(w.Payload).Delta + delta}.Append(nil)
	default:
		if w.put == nil && w.Payload.Deadline() > t.now {
			w.put = w.Payload
		}
		w.Payload = t.sum(w.Payload, delta)
		if w.put != nil {
			w.delta += delta
		}
	}
	t.set(w)
}

// sum returns the transaction's own put or delete with delta added, in new memory.
func (t *Txn) sum(p keys.Payload, delta int64) keys.Payload {
	if p.Deadline() != 0 && p.Deadline() <= t.now {
		p = keys.Tombstone
	}
	return append(keys.AppendHeader(nil, keys.Raw, p.Deadline()), counter.AddTo(bytes.Clone(p.Body()), delta)...)
}

// DeleteRange forgets the writes in span, and hides the store's keys there. It keeps span's slices.
func (t *Txn) DeleteRange(span keys.Span) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var covered []ownWrite
	t.writes.Ascend(at(span.Start), func(w ownWrite) bool {
		inside := span.Contains(w.Key)
		if inside {
			covered = append(covered, w)
		}
		return inside
	})
	for _, w := range covered {
		t.writes.Delete(w)
		t.size -= w.size()
	}
	// Only a lower number is deleted, so this spares the transaction's later writes.
	t.deletes = t.deletes.With(rangedel.Fragment{Span: span, Seq: keys.MaxSeq})
}

// Size returns about the bytes of the keys and values of Writes.
func (t *Txn) Size() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.size
}

// Writes yields what is to be committed after the deleted ranges.
func (t *Txn) Writes() iter.Seq2[[]byte, keys.Payload] {
	return func(yield func([]byte, keys.Payload) bool) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.writes.Scan(func(w ownWrite) bool {
			if w.put == nil {
				return yield(w.Key, w.Payload)
			}
			return yield(w.Key, w.put) && yield(w.Key, counter.Add{Delta: w.delta}.Append(nil))
		})
	}
}

// over returns m with the transaction's deleted ranges on top. A nil transaction has none.
func (t *Txn) over(m tree.Moment) tree.Moment {
	if t == nil {
		return m
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.deletes.Empty() {
		m.Deletes = slices.Concat(rangedel.Stack{t.deletes}, m.Deletes)
	}
	return m
}

// Reads returns the spans read, and the first deadline among the values read, or 0.
func (t *Txn) Reads() (_ rangedel.Set, deadline int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.reads, t.deadline
}

func (t *Txn) frozen() *btree.BTreeG[ownWrite] {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.writes.Copy()
}

// get returns the transaction's write to key. Unless that settles the value, it notes that key is read from the store.
func (t *Txn) get(key []byte) (keys.Entry, bool) {
	t.mu.Lock()
	w, ok := t.writes.Get(at(key))
	deleted := t.deletes.Find(key) != nil
	t.mu.Unlock()
	if !ok && !deleted || ok && w.Payload.Kind() == keys.Add {
		end := keys.After(key)
		t.Read(keys.Span{Start: end[:len(key)], End: end})
	}
	return w.Entry, ok
}

// Read notes that span was read from the store, and keeps its slices.
func (t *Txn) Read(span keys.Span) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reads = t.reads.With(rangedel.Fragment{Span: span})
}

func (t *Txn) readUntil(deadline int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.deadline == 0 || deadline < t.deadline {
		t.deadline = deadline
	}
}
