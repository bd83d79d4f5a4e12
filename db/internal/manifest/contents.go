package manifest

import (
	"bytes"
	"slices"

	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/sstable"
)

// contents is the lists of a manifest that may be long, and so are stored as an edit of earlier ones.
// It never changes. The zero contents are empty.
type contents struct {
	books, fences [][]byte
	deletes       rangedel.Set
	tables        []*Table // level after level
	levelEnds     []int    // in tables
}

func (m *Manifest) contents() *contents {
	c := &contents{books: slices.Clone(m.Books), fences: slices.Clone(m.Fences), deletes: m.Deletes, tables: m.Tables()}
	end := 0
	for _, level := range m.Levels {
		end += len(level)
		c.levelEnds = append(c.levelEnds, end)
	}
	return c
}

// roughBytes is good enough to tell that a store has shrunk.
func (c *contents) roughBytes() int {
	const tableBytes, fragmentBytes = 512, 16
	return len(c.tables)*tableBytes + c.deletes.Len()*fragmentBytes
}

func (c *contents) findBook(book []byte) (int, bool) {
	i := slices.IndexFunc(c.books, func(known []byte) bool { return bytes.Equal(known, book) })
	return i, i >= 0
}

func (c *contents) findFence(fence []byte) (int, bool) {
	return slices.BinarySearchFunc(c.fences, fence, bytes.Compare)
}

// findTable goes by identity, since a table that has been saved never changes.
func (c *contents) findTable(t *Table) (int, bool) {
	start := 0
	for _, end := range c.levelEnds {
		i, _ := slices.BinarySearchFunc(c.tables[start:end], t, func(a, b *Table) int { return bytes.Compare(a.Span.Start, b.Span.Start) })
		if start+i < end && c.tables[start+i] == t {
			return start + i, true
		}
		start = end
	}
	return 0, false
}

// editFrom returns the edit that turns base into m's contents.
func (m *Manifest) editFrom(base *contents) []byte {
	coder := new(sstable.KeyCoder)
	appendBook := func(b, book []byte) []byte { return wire.AppendBytes(b, book) }
	b := listWriter[[]byte]{base.books, bytes.Equal, base.findBook, appendBook}.append(nil, m.Books)
	b = listWriter[[]byte]{base.fences, bytes.Equal, base.findFence, coder.Append}.append(b, m.Fences)
	b = appendDeletes(b, m.Deletes.DiffFrom(base.deletes), coder)

	tables := listWriter[*Table]{
		base: base.tables, find: base.findTable,
		same:       func(a, b *Table) bool { return a == b },
		appendItem: func(b []byte, t *Table) []byte { return appendTable(b, t, coder) },
	}
	b = wire.AppendInts(b, len(m.Levels))
	for _, level := range m.Levels {
		b = tables.append(b, level)
	}
	return b
}

// applyEdit sets m's contents to what an edit makes of base.
func (m *Manifest) applyEdit(base *contents, edit []byte) (wellFormed bool) {
	d, coder := &wire.Decoder{Rest: edit}, new(sstable.KeyCoder)
	m.Books = newListReader(base.books, d.Bytes).read(d)
	m.Fences = newListReader(base.fences, func() []byte { return coder.Read(d) }).read(d)

	var diff rangedel.Diff
	for range d.Items() {
		diff.Removed = append(diff.Removed, readSpan(d, coder))
	}
	diff.Added = readFragments(d, coder)
	if d.Failed {
		return false
	}
	m.Deletes = base.deletes.Apply(diff)

	tables := newListReader(base.tables, func() *Table { return readTable(d, coder) })
	m.Levels = nil
	for range d.Items() {
		m.Levels = append(m.Levels, tables.read(d))
	}
	return !d.Failed && len(d.Rest) == 0 && m.levelsDisjoint()
}

// readVersion1Contents reads the same lists as they were first stored: whole, and with whole keys.
func (m *Manifest) readVersion1Contents(d *wire.Decoder) {
	m.Books, m.Fences = d.List(), d.List()
	m.Deletes = rangedel.FromSorted(readFragments(d, nil))
	for range d.Items() {
		var level []*Table
		for range d.Items() {
			level = append(level, readVersion1Table(d, nil))
		}
		m.Levels = append(m.Levels, level)
	}
	if !d.Failed && !m.levelsDisjoint() {
		d.Fail()
	}
}

func appendDeletes(b []byte, diff rangedel.Diff, coder *sstable.KeyCoder) []byte {
	b = wire.AppendInts(b, len(diff.Removed))
	for _, span := range diff.Removed {
		b = appendSpan(b, span, coder)
	}
	b = wire.AppendInts(b, len(diff.Added))
	for _, f := range diff.Added {
		b = wire.AppendInts(appendSpan(b, f.Span, coder), f.Seq)
	}
	return b
}

func readFragments(d *wire.Decoder, coder *sstable.KeyCoder) (fragments []rangedel.Fragment) {
	for i := range d.Items() {
		f := rangedel.Fragment{Span: readSpan(d, coder), Seq: d.Uint()}
		if i > 0 && keys.Before(f.Start, fragments[i-1].End) {
			d.Fail()
		}
		fragments = append(fragments, f)
	}
	return fragments
}

func appendSpan(b []byte, span keys.Span, coder *sstable.KeyCoder) []byte {
	return coder.Append(coder.Append(b, span.Start), span.End)
}

func readSpan(d *wire.Decoder, coder *sstable.KeyCoder) keys.Span {
	span := keys.Span{Start: coder.Read(d), End: coder.Read(d)}
	if span.Empty() {
		d.Fail()
	}
	return span
}

func appendTable(b []byte, t *Table, coder *sstable.KeyCoder) []byte {
	b = wire.AppendInts(t.Append(b, coder), t.Num, t.Volume, t.CleanSeq)
	b = wire.AppendInts(b, t.ShadowBytes, t.PinnedBytes, t.TrimmedBytes)
	if t.TrimmedBytes > 0 {
		b = coder.Append(b, t.FileStart)
	}
	return b
}

func readTable(d *wire.Decoder, coder *sstable.KeyCoder) *Table {
	t := readVersion1Table(d, coder)
	t.TrimmedBytes = d.Int()
	if t.TrimmedBytes > 0 {
		t.FileStart = coder.Read(d)
	}
	if t.TrimmedBytes >= t.Bytes {
		d.Fail()
	}
	return t
}

// readVersion1Table reads the fields that a table has in every version.
func readVersion1Table(d *wire.Decoder, coder *sstable.KeyCoder) *Table {
	t := &Table{
		Meta: sstable.DecodeMeta(d, coder), Num: d.Uint(), Volume: d.Uint(),
		CleanSeq: d.Uint(), ShadowBytes: d.Int(), PinnedBytes: d.Int(),
	}
	if !t.LaidOut() || t.Entries == 0 {
		d.Fail()
	}
	return t
}
