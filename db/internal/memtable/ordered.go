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
