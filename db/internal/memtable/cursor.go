package memtable

import (
	"errors"
	"slices"

	"github.com/sluice/sluice/internal/counter"
	"github.com/sluice/sluice/internal/keys"
)

// ErrFreed ends a cursor whose memtable has been flushed and freed. Its entries are now in tables.
var ErrFreed = errors.New("memtable has been freed")

const (
	// A cursor copies ahead one entry for each copyAheadShare that it has yielded, within these bounds.
	copyAheadShare = 4
	maxCopyEntries = 64
	maxCopyBytes   = 16 << 10
)

// Cursor is a keys.Cursor over what Versions yields of each key: one version, unless that is an Add.
// It copies entries out a few at a time, and holds the memtable only meanwhile, so an idle cursor pins nothing.
type Cursor struct {
	mem *Memtable
	seq keys.Seq
	dir keys.Direction
	err error

	linked bool // every key that it can see is in the skip list
	last   node // the last that it has looked at; nil at the end
	passed int  // entries since Seek

	copied []keys.Entry
	at     int    // in copied
	data   []byte // that copied points into
}

// Reset readies c for a reader of m at seq, and keeps its memory. With a nil m it only lets go of the old one.
func (c *Cursor) Reset(m *Memtable, seq keys.Seq) {
	*c = Cursor{mem: m, seq: seq, copied: c.copied[:0], data: c.data[:0]}
}

// Seek implements keys.Cursor. The first one orders the keys written since any
// cursor last did, at about a third of a microsecond each.
func (c *Cursor) Seek(key []byte, dir keys.Direction) *keys.Entry {
	if c.seq < c.mem.first || !c.hold() {
		return nil
	}
	defer c.mem.Unref()
	list := &c.mem.inOrder
	if !c.linked {
		list.catchUp()
		c.linked = true
	}
	c.dir, c.passed = dir, 0
	switch {
	case dir == keys.Forward:
		return c.copyFrom(list.seek(key, nil))
	case len(key) == 0:
		return c.copyFrom(list.last())
	default:
		return c.copyFrom(list.previous(key))
	}
}

// Step implements keys.Cursor.
func (c *Cursor) Step() *keys.Entry {
	c.at++
	if c.at < len(c.copied) {
		return &c.copied[c.at]
	}
	if c.last == nil || !c.hold() {
		return nil
	}
	defer c.mem.Unref()
	return c.copyFrom(c.after(c.last))
}

// Err implements keys.Cursor.
func (c *Cursor) Err() error { return c.err }

// Bytes returns the memory that c keeps between uses.
func (c *Cursor) Bytes() int { return cap(c.data) }

func (c *Cursor) hold() bool {
	if !c.mem.tryRef() {
		c.err = ErrFreed
	}
	return c.err == nil
}

func (c *Cursor) after(n node) node {
	if c.dir == keys.Forward {
		return c.mem.inOrder.next(n)
	}
	return c.mem.inOrder.previous(n.key())
}

// copyFrom copies the next few entries from n on, and returns the first.
func (c *Cursor) copyFrom(n node) *keys.Entry {
	c.copied, c.data, c.at = c.copied[:0], c.data[:0], 0
	wanted := min(1+c.passed/copyAheadShare, maxCopyEntries)
	for ; n != nil; n = c.after(n) {
		c.copyVersions(n)
		if len(c.copied) >= wanted || len(c.data) >= maxCopyBytes {
			break
		}
	}
	c.last, c.passed = n, c.passed+len(c.copied)
	if len(c.copied) == 0 {
		return nil
	}
	return &c.copied[0]
}

func (c *Cursor) copyVersions(n node) {
	var buf [counter.TypicalPayloadBytes]byte
	first := len(c.copied)
	for v := c.mem.visible(n, c.seq); v != nil; {
		var e keys.Entry
		e, v = c.mem.streak(n, v, buf[:0])
		c.copied = append(c.copied, keys.Entry{Key: c.keep(e.Key), Seq: e.Seq, Payload: c.keep(e.Payload)})
	}
	if c.dir == keys.Backward {
		slices.Reverse(c.copied[first:])
	}
}

// keep copies b. If data has to grow, earlier copies stay valid in the old array.
func (c *Cursor) keep(b []byte) []byte {
	from := len(c.data)
	c.data = append(c.data, b...)
	return c.data[from:len(c.data):len(c.data)]
}
