package view

import (
	"bytes"
	"iter"
	"sync"

	"github.com/tidwall/btree"

	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
)

// Txn is a transaction's own writes, which its views see above all else, and the
// keys that they have read from the store. It is safe for concurrent use.
type Txn struct {
	mu       sync.Mutex
	writes   *btree.BTreeG[keys.Entry]
	reads    rangedel.Set // used as a set of spans
	deadline int64
}

// NewTxn returns a transaction that has done nothing.
func NewTxn() *Txn {
	less := func(a, b keys.Entry) bool { return bytes.Compare(a.Key, b.Key) < 0 }
	return &Txn{writes: btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})}
}

// Write records a write, and keeps its slices. It returns the payload replaced, if any.
func (t *Txn) Write(key []byte, p keys.Payload) keys.Payload {
	t.mu.Lock()
	defer t.mu.Unlock()
	old, _ := t.writes.Set(keys.Entry{Key: key, Seq: keys.MaxSeq, Payload: p})
	return old.Payload
}

// Writes yields the last write to each key.
func (t *Txn) Writes() iter.Seq[keys.Entry] { return t.frozen().Scan }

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
	t.mu.Unlock()
	if !ok {
		end := keys.After(key)
		t.read(keys.Span{Start: end[:len(key)], End: end})
	}
	return e, ok
}

// read keeps span's slices.
func (t *Txn) read(span keys.Span) {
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
