package memtable

import (
	"bytes"

	"github.com/sluice/sluice/internal/keys"
)

// Versions is a keys.Cursor over every version in a memtable. It goes only Forward.
type Versions struct {
	mem   *Memtable
	at    node
	entry keys.Entry
}

// Versions returns a cursor that has not been positioned.
func (m *Memtable) Versions() *Versions { return &Versions{mem: m} }

// Seek implements keys.Cursor.
func (c *Versions) Seek(key []byte, _ keys.Direction) *keys.Entry {
	return c.land(c.mem.list.seek(key, keys.MaxSeq, nil))
}

// Step implements keys.Cursor.
func (c *Versions) Step() *keys.Entry { return c.land(c.mem.list.next(c.at)) }

// Err implements keys.Cursor.
func (c *Versions) Err() error { return nil }

func (c *Versions) land(n node) *keys.Entry {
	if c.at = n; n == nil {
		return nil
	}
	c.entry = c.mem.entry(n)
	return &c.entry
}

// Cursor is a keys.Cursor over the one version of each key that a reader sees.
// It searches past the others, of which a hot key may have thousands.
type Cursor struct {
	Versions
	seq keys.Seq
	dir keys.Direction
}

// Cursor returns an unpositioned cursor for a reader at seq.
func (m *Memtable) Cursor(seq keys.Seq) Cursor { return Cursor{Versions: Versions{mem: m}, seq: seq} }

// Seek implements keys.Cursor.
func (c *Cursor) Seek(key []byte, dir keys.Direction) *keys.Entry {
	c.dir = dir
	list := &c.mem.list
	switch {
	case dir == keys.Forward:
		return c.visibleFrom(list.seek(key, c.seq, nil))
	case len(key) == 0:
		return c.visibleBackFrom(list.lastNode())
	default:
		return c.visibleBackFrom(list.previous(key))
	}
}

// Step implements keys.Cursor.
func (c *Cursor) Step() *keys.Entry {
	list, key := &c.mem.list, c.entry.Key
	if c.dir == keys.Backward {
		return c.visibleBackFrom(list.previous(key))
	}
	n := list.next(c.at)
	if n != nil && bytes.Equal(n.key(), key) {
		n = list.seek(key, 0, nil) // older than every version
	}
	return c.visibleFrom(n)
}

func (c *Cursor) visibleFrom(n node) *keys.Entry {
	for n != nil && n.seq() > c.seq {
		n = c.mem.list.seek(n.key(), c.seq, nil)
	}
	return c.land(n)
}

func (c *Cursor) visibleBackFrom(n node) *keys.Entry {
	for ; n != nil; n = c.mem.list.previous(n.key()) {
		if seen := c.mem.list.seek(n.key(), c.seq, nil); seen != nil && bytes.Equal(seen.key(), n.key()) {
			return c.land(seen)
		}
	}
	return nil
}
