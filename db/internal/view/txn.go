package view

import (
	"bytes"
	"iter"
	"slices"
	"sync"

	"github.com/tidwall/btree"

	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
)

// Txn is a transaction's own writes, which its views see above all else, and the
// keys that they have read from the store. It is safe for concurrent use.
type Txn struct {
	mu       sync.Mutex
	writes   *btree.BTreeG[keys.Entry]
	size     int
	deletes  rangedel.Set
	reads    rangedel.Set // used as a set of spans
	deadline int64
}

// NewTxn returns a transaction that has done nothing.
func NewTxn() *Txn {
	less := func(a, b keys.Entry) bool { return bytes.Compare(a.Key, b.Key) < 0 }
	return &Txn{writes: btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})}
}

// Set records a put or a delete, and keeps its slices.
func (t *Txn) Set(key []byte, p keys.Payload) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := keys.Entry{Key: key, Seq: keys.MaxSeq, Payload: p}
	t.size += sizeOf(e)
	if old, replaced := t.writes.Set(e); replaced {
		t.size -= sizeOf(old)
	}
}

// DeleteRange forgets the writes in span, and hides the store's keys there. It keeps span's slices.
func (t *Txn) DeleteRange(span keys.Span) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var covered []keys.Entry
	t.writes.Ascend(keys.Entry{Key: span.Start}, func(e keys.Entry) bool {
		inside := span.Contains(e.Key)
		if inside {
			covered = append(covered, e)
		}
		return inside
	})
	for _, e := range covered {
		t.writes.Delete(e)
		t.size -= sizeOf(e)
	}
	// Only a lower number is deleted, so this spares the transaction's later writes.
	t.deletes = t.deletes.With(rangedel.Fragment{Span: span, Seq: keys.MaxSeq})
}

func sizeOf(e keys.Entry) int { return len(e.Key) + len(e.Payload.Body()) }

// Size returns the bytes of the keys and values of Writes.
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
		t.writes.Scan(func(e keys.Entry) bool { return yield(e.Key, e.Payload) })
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

func (t *Txn) frozen() *btree.BTreeG[keys.Entry] {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.writes.Copy()
}

// get returns the transaction's write to key, or else notes that key is read from the store.
func (t *Txn) get(key []byte) (keys.Entry, bool) {
	t.mu.Lock()
	e, ok := t.writes.Get(keys.Entry{Key: key})
	deleted := t.deletes.Find(key) != nil
	t.mu.Unlock()
	if !ok && !deleted {
		end := keys.After(key)
		t.Read(keys.Span{Start: end[:len(key)], End: end})
	}
	return e, ok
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

// txnCursor is a keys.Cursor over the writes that a transaction had made when it was created.
type txnCursor struct {
	writes *btree.BTreeG[keys.Entry]
	at     btree.IterG[keys.Entry]
	dir    keys.Direction
	entry  keys.Entry
}

func (c *txnCursor) Seek(key []byte, dir keys.Direction) *keys.Entry {
	c.at, c.dir = c.writes.Iter(), dir
	switch {
	case dir == keys.Forward:
		return c.land(c.at.Seek(keys.Entry{Key: key}))
	case len(key) > 0 && c.at.Seek(keys.Entry{Key: key}):
		return c.land(c.at.Prev())
	default:
		return c.land(c.at.Last())
	}
}

func (c *txnCursor) Step() *keys.Entry {
	if c.dir == keys.Forward {
		return c.land(c.at.Next())
	}
	return c.land(c.at.Prev())
}

func (c *txnCursor) Err() error { return nil }

func (c *txnCursor) land(ok bool) *keys.Entry {
	if !ok {
		return nil
	}
	c.entry = c.at.Item()
	return &c.entry
}
