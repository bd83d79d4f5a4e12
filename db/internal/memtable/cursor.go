package memtable

import (
	"iter"
	"runtime"

	"github.com/sluice/sluice/internal/keys"
)

// touchAhead is how many keys All fetches at once, so that their cache misses overlap.
const touchAhead = 16

// Sort does ahead of time what All must do first. Writing must have ended.
func (m *Memtable) Sort() {
	if m.sortMemory == nil {
		m.sortMemory, m.sorted = m.nodes.newItems(m.byKey.count)
		m.byKey.each(func(slot uint64) { m.sorted = append(m.sorted, item{address: address(slot)}) })
		m.nodes.sort(m.sorted, m.sorted[len(m.sorted):cap(m.sorted)])
	}
}

// All yields every version, in the order of keys.Compare. Writing must have ended.
func (m *Memtable) All() iter.Seq[*keys.Entry] {
	m.Sort()
	return m.Part(0, 1)
}

// Part is All for one of several equal ranges of keys. It requires Sort, and may then be called concurrently.
func (m *Memtable) Part(part, parts int) iter.Seq[*keys.Entry] {
	items := m.sorted[len(m.sorted)*part/parts : len(m.sorted)*(part+1)/parts]
	return func(yield func(*keys.Entry) bool) {
		var e keys.Entry
		for i, it := range items {
			if i%touchAhead == 0 {
				m.touch(items[i:min(i+touchAhead, len(items))])
			}
			n := m.nodes.node(it.address)
			for v := version(m.nodes.at(n.newest().Load())); v != nil; v = m.nodes.at(v.older()) {
				if e = m.entry(n, v); !yield(&e) {
					return
				}
			}
		}
	}
}

func (m *Memtable) touch(items []item) {
	var sum byte
	for _, it := range items {
		at := version(m.nodes.at(m.nodes.node(it.address).newest().Load())).payload()
		sum += m.journal.writes.loaded()[at.chunk][at.offset]
	}
	runtime.KeepAlive(sum)
}

// Cursor is a keys.Cursor over the one version of each key that a reader sees.
type Cursor struct {
	mem   *Memtable
	seq   keys.Seq
	dir   keys.Direction
	at    node
	entry keys.Entry
}

// Cursor returns an unpositioned cursor for a reader at seq. It orders the keys
// written since the last call, at about a third of a microsecond each.
func (m *Memtable) Cursor(seq keys.Seq) Cursor {
	if seq >= m.first {
		m.inOrder.catchUp()
	}
	return Cursor{mem: m, seq: seq}
}

// Seek implements keys.Cursor.
func (c *Cursor) Seek(key []byte, dir keys.Direction) *keys.Entry {
	switch c.dir = dir; {
	case c.seq < c.mem.first:
		return nil
	case dir == keys.Forward:
		c.at = c.mem.inOrder.seek(key, nil)
	case len(key) == 0:
		c.at = c.mem.inOrder.last()
	default:
		c.at = c.mem.inOrder.previous(key)
	}
	return c.land()
}

// Step implements keys.Cursor.
func (c *Cursor) Step() *keys.Entry {
	c.move()
	return c.land()
}

// Err implements keys.Cursor.
func (c *Cursor) Err() error { return nil }

func (c *Cursor) move() {
	if c.dir == keys.Forward {
		c.at = c.mem.inOrder.next(c.at)
	} else {
		c.at = c.mem.inOrder.previous(c.at.key())
	}
}

func (c *Cursor) land() *keys.Entry {
	for ; c.at != nil; c.move() {
		if v := c.mem.visible(c.at, c.seq); v != nil {
			c.entry = c.mem.entry(c.at, v)
			return &c.entry
		}
	}
	return nil
}
