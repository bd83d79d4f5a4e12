package local

import (
	"context"

	"github.com/sluice/sluice/vfs"
)

const (
	// maxLoads pages are read from the volume at a time, which is enough to use its bandwidth.
	maxLoads = 4

	// In a full cache, one miss in replaceEvery loads its page. So loading takes 2% of the
	// volume's operations at most, and the pages that are missed most are the likeliest to come in.
	replaceEvery = 50
)

// Table is a table on its volume.
type Table interface {
	ReadRange(ctx context.Context, offset int64, n int) (*vfs.Buffer, error)
}

// Missed may start to load the pages under r from a table of the given size. Unless
// wanted is set, they come in only if there is room.
func (c *Client) Missed(r Range, from Table, tableBytes int64, wanted bool) {
	if c == nil {
		return
	}
	writable, room := c.cache.accepts()
	if !writable {
		return
	}
	replace := !room
	if replace && (!wanted || !c.cache.sampleMiss()) {
		return
	}
	for id := range r.pieces() {
		if !c.cache.has(id) {
			c.startLoad(page{pageID: id, replace: replace}, from, tableBytes)
		}
	}
}

// sampleMiss counts a miss in a full cache, and reports whether it is one that replaces a page.
func (c *Cache) sampleMiss() bool { return c.misses.Add(1)%replaceEvery == 0 }

func (c *Client) startLoad(p page, from Table, tableBytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	closed := c.ctx.Err() != nil
	busy := len(c.loading) >= maxLoads || c.cache.behind.Load()
	if closed || busy || c.loading[p.pageID] {
		return
	}
	c.loading[p.pageID] = true
	c.loads.Go(func() {
		offset := int64(p.page) * PageBytes
		data, err := from.ReadRange(c.ctx, offset, int(min(PageBytes, tableBytes-offset)))
		if err == nil { // the reader that needs these bytes reports any error
			p.data = data
			c.cache.enqueue(p)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.loading, p.pageID)
	})
}
