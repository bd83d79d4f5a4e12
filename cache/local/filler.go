package local

import "github.com/sluice/sluice/vfs"

// Filler copies a table to the cache as it is written, for as far as there is room. A nil Filler does nothing.
type Filler struct {
	cache  *Cache
	table  uint64
	offset int64
	page   *vfs.Buffer // nil while a page is being skipped
}

// NewFiller claims a new table, and returns its Filler.
func (c *Client) NewFiller(table uint64) *Filler {
	if c == nil {
		return nil
	}
	c.Claim(table)
	return &Filler{cache: c.cache, table: table}
}

// Write takes the table's next bytes. It never fails.
func (f *Filler) Write(p []byte) (int, error) {
	for rest := p; f != nil && len(rest) > 0; {
		if f.offset%PageBytes == 0 {
			f.beginPage()
		}
		n := min(len(rest), int(PageBytes-f.offset%PageBytes))
		if f.page != nil {
			f.page.Bytes = append(f.page.Bytes, rest[:n]...)
		}
		rest, f.offset = rest[n:], f.offset+int64(n)
		if f.offset%PageBytes == 0 {
			f.Finish()
		}
	}
	return len(p), nil
}

func (f *Filler) beginPage() {
	if _, room := f.cache.accepts(); room {
		f.page = vfs.NewBuffer(PageBytes)
		f.page.Bytes = f.page.Bytes[:0]
	}
}

// Finish passes on the last page. A table ends on a sector, so it needs no padding.
func (f *Filler) Finish() {
	if f != nil && f.page != nil {
		f.cache.enqueue(page{pageID: pageID{f.table, uint32((f.offset - 1) / PageBytes)}, data: f.page})
		f.page = nil
	}
}
