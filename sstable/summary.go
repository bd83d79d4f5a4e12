package sstable

import (
	"context"
	"sort"
	"unsafe"

	"github.com/sluice/sluice/internal/wire"
)

// section locates a run of blocks and their pages.
type section struct {
	last                sharedKey // its last block's separator
	prefixBytes         int       // of last, which every separator in the section begins with
	entriesBefore       int64     // in the table
	data, index, filter extent
	prefixes            extent // the filter of prefixes, which lies before the index page; empty if there is none
}

// comparePrefix is bytes.Compare of the section's prefix and as much of key: 0 if key begins with it.
func (s *section) comparePrefix(key []byte) int {
	return s.last.comparePrefix(s.prefixBytes, key[:min(len(key), s.prefixBytes)])
}

// pages returns the section's pages, in the order of the file.
func (s *section) pages() []extent {
	if s.prefixes.size() == 0 {
		return []extent{s.index, s.filter}
	}
	return []extent{s.prefixes, s.index, s.filter}
}

// summary is a table's sections. It stays on the heap from the table's first use, while Summaries has room.
type summary []section

// search returns the first section that may hold key or a later one, or else the last.
func (s summary) search(key []byte) int {
	return sort.Search(len(s)-1, func(i int) bool { return s[i].last.compare(key) >= 0 })
}

// heapBytes leaves out the chunks that long keys share.
func (s summary) heapBytes() (n int64) {
	for i := range s {
		n += int64(unsafe.Sizeof(s[i])) + int64(s[i].last.ownBytes())
	}
	return 2 * n // the collector's share
}

func (s summary) append(b []byte, c *KeyCoder) []byte {
	b = wire.AppendInts(b, len(s))
	for _, sec := range s {
		b = wire.AppendInts(c.Append(b, sec.last.bytes()), sec.data.size(), sec.index.size(), sec.filter.size())
		b = wire.AppendInts(b, int64(sec.prefixBytes), sec.entriesBefore, int64(sec.prefixes.size()))
	}
	return b
}

// decodeSections reads what append wrote. With a nil c it reads version 1, which has no prefixes or counts.
func decodeSections(d *wire.Decoder, c *KeyCoder, m *Meta) (s summary) {
	dataEnd, pagesEnd := int64(0), m.IndexOffset
	next := func(end *int64, size int64) extent {
		start := *end
		*end += min(size, maxTableBytes)
		return extent{start, *end}
	}
	for range d.Items() {
		sec := section{last: newSharedKey(c.Read(d)), data: next(&dataEnd, d.Int())}
		indexBytes, filterBytes, prefixFilterBytes := d.Int(), d.Int(), int64(0)
		if c != nil {
			prefixBytes := d.Int()
			if prefixBytes > int64(sec.last.len()) {
				d.Fail()
			}
			sec.prefixBytes, sec.entriesBefore, prefixFilterBytes = int(prefixBytes), d.Int(), d.Int()
		}
		sec.prefixes = next(&pagesEnd, prefixFilterBytes)
		sec.index = next(&pagesEnd, indexBytes)
		sec.filter = next(&pagesEnd, filterBytes)
		s = append(s, sec)
	}
	if len(s) == 0 || dataEnd != m.IndexOffset || pagesEnd != m.SummaryOffset {
		d.Fail()
	}
	if c == nil {
		s.guessEntries(m.Entries)
	}
	return s
}

// guessEntries divides a table's entries among its sections by the size of their filters.
func (s summary) guessEntries(entries int64) {
	var total, before float64
	for i := range s {
		total += float64(s[i].filter.size())
	}
	for i := range s {
		s[i].entriesBefore = int64(float64(entries) * before / max(total, 1))
		before += float64(s[i].filter.size())
	}
}

// decodeTail reads the bytes from a table's summary to its end, given what the footer should say.
func decodeTail(name string, tail []byte, want *Meta) (own Meta, books [][]byte, sections summary, err error) {
	footer, err := decodeFooter(name, tail[len(tail)-footerBytes:], want.Bytes)
	if err != nil {
		return own, nil, nil, err
	}
	if footer.ID != want.ID {
		return own, nil, nil, &wire.Damage{File: name, Offset: want.Bytes - footerBytes, Detail: "not the table that the manifest names"}
	}
	var coder *KeyCoder
	if versionIn(tail[len(tail)-footerBytes:]) > 1 {
		coder = new(KeyCoder)
	}
	body, ok := wire.Unseal(tail[:len(tail)-footerBytes], want.salt(want.SummaryOffset))
	d := wire.Decoder{Rest: body}
	if !ok {
		d.Fail()
	}
	own, books = DecodeMeta(&d, coder), d.List()
	own.ID, own.Bytes, own.IndexOffset, own.SummaryOffset = want.ID, want.Bytes, want.IndexOffset, want.SummaryOffset
	sections = decodeSections(&d, coder, &own)
	if d.Failed {
		return own, nil, nil, &wire.Damage{File: name, Offset: want.SummaryOffset, Detail: "table summary is damaged"}
	}
	return own, books, sections, nil
}

// maxSummaryBytes is far above any summary, which repeats less than all of the index pages.
const maxSummaryBytes = 16 * MaxPagesBytes

// Describe reads a table's own account of itself and of its store's code books,
// for when the manifest is lost.
func Describe(ctx context.Context, file File, size int64) (Meta, [][]byte, error) {
	if size < footerBytes {
		return Meta{}, nil, &wire.Damage{File: file.Name(), Detail: "table is too short"}
	}
	footer, err := read(ctx, file, extent{size - footerBytes, size})
	if err != nil {
		return Meta{}, nil, err
	}
	located, err := decodeFooter(file.Name(), footer.Bytes, size)
	if err != nil {
		return Meta{}, nil, err
	}
	if size-located.SummaryOffset > maxSummaryBytes {
		return Meta{}, nil, &wire.Damage{File: file.Name(), Offset: located.SummaryOffset, Detail: "table is longer than its footer says"}
	}
	tail, err := read(ctx, file, extent{located.SummaryOffset, size})
	if err != nil {
		return Meta{}, nil, err
	}
	meta, books, _, err := decodeTail(file.Name(), tail.Bytes, &located)
	return meta, books, err
}

// outline is a table's summary as one scan sees it, which no eviction takes away.
type outline struct {
	reader *Reader
	kept   summary
}

func (o *outline) sections(ctx context.Context) (_ summary, err error) {
	if o.kept == nil {
		o.kept, err = o.reader.sections(ctx)
	}
	return o.kept, err
}

// sections returns the summary. Its first call reads it, along with every page
// while pages fit in memory: one large read in place of many small ones.
func (r *Reader) sections(ctx context.Context) (summary, error) {
	if s := r.summary.Load(); s != nil {
		if !r.used.Load() {
			r.used.Store(true)
		}
		return *s, nil
	}
	select {
	case r.loading <- struct{}{}:
		defer func() { <-r.loading }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if s := r.summary.Load(); s != nil {
		return *s, nil
	}
	from, withPages := r.meta.SummaryOffset, r.pagesFit() && !r.evicted.Load()
	if withPages {
		from = r.meta.IndexOffset
	}
	var sections summary
	err := r.readChecked(ctx, extent{from, r.meta.Bytes}, func(tail []byte) (err error) {
		pages := tail[:r.meta.SummaryOffset-from]
		if _, _, sections, err = decodeTail(r.file.Name(), tail[len(pages):], r.meta); err == nil {
			r.adopt(sections, pages)
		}
		return err
	})
	return sections, err
}
