package keys

// Merger is a Cursor over the entries of several others.
type Merger struct {
	sources []Cursor
	heap    []head
	dir     Direction
	err     error
}

type head struct {
	entry  *Entry
	source int
}

// Reset makes m merge sources, and keeps its memory.
func (m *Merger) Reset(sources []Cursor) { *m = Merger{sources: sources, heap: m.heap[:0]} }

// Seek implements Cursor. It seeks the sources from last to first.
func (m *Merger) Seek(key []byte, dir Direction) *Entry {
	m.dir, m.heap = dir, m.heap[:0]
	for i := len(m.sources) - 1; i >= 0 && m.err == nil; i-- {
		if e := m.sources[i].Seek(key, dir); e != nil {
			m.heap = append(m.heap, head{e, i})
		} else {
			m.err = m.sources[i].Err()
		}
	}
	for i := len(m.heap)/2 - 1; i >= 0; i-- {
		m.siftDown(i)
	}
	return m.top()
}

// Step implements Cursor.
func (m *Merger) Step() *Entry { return m.Moved(m.sources[m.Source()].Step()) }

// Source returns the index of the cursor that holds the current entry.
func (m *Merger) Source() int { return m.heap[0].source }

// Moved tells m that the caller moved the current source on to e.
func (m *Merger) Moved(e *Entry) *Entry {
	if e != nil {
		m.heap[0].entry = e
	} else {
		m.err = m.sources[m.Source()].Err()
		last := len(m.heap) - 1
		m.heap[0], m.heap = m.heap[last], m.heap[:last]
	}
	m.siftDown(0)
	return m.top()
}

// Err implements Cursor.
func (m *Merger) Err() error { return m.err }

func (m *Merger) top() *Entry {
	if len(m.heap) == 0 || m.err != nil {
		return nil
	}
	return m.heap[0].entry
}

func (m *Merger) siftDown(i int) {
	h := m.heap
	for child := 2*i + 1; child < len(h); i, child = child, 2*child+1 {
		if child+1 < len(h) && m.precedes(h[child+1], h[child]) {
			child++
		}
		if !m.precedes(h[child], h[i]) {
			return
		}
		h[i], h[child] = h[child], h[i]
	}
}

func (m *Merger) precedes(a, b head) bool {
	return (Compare(a.entry, b.entry) < 0) == (m.dir == Forward)
}
