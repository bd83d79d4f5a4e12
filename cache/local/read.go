package local

import (
	"context"
	"errors"
	"io"
	"iter"
	"time"

	"github.com/sluice/sluice/vfs"
)

// readPatience is a hundred times an SSD's latency. After it the volume is the better bet.
const readPatience = 25 * time.Millisecond

// Range is some bytes of a table.
type Range struct {
	Table  uint64 // its id
	Offset int64
	Bytes  int
}

// pieces yields each page that r touches, and the part of r that lies in it.
func (r Range) pieces() iter.Seq2[pageID, Range] {
	return func(yield func(pageID, Range) bool) {
		for offset, end := r.Offset, r.Offset+int64(r.Bytes); offset < end; {
			page := offset / PageBytes
			next := min((page+1)*PageBytes, end)
			if !yield(pageID{r.Table, uint32(page)}, Range{r.Table, offset, int(next - offset)}) {
				return
			}
			offset = next
		}
	}
}

// Read returns r's bytes, unchecked, or nil if any is not to be had quickly. If used is set, they are kept for longer.
func (c *Client) Read(ctx context.Context, r Range, used bool) *vfs.Buffer {
	if c == nil || c.cache.reads.waiting() {
		return nil
	}
	file, places := c.cache.locate(r, used, make([]place, 0, 2))
	if len(places) == 0 {
		return nil
	}
	if !used || !c.usePageCache {
		file.cached = nil
	}
	brief, cancel := context.WithTimeout(ctx, time.Duration(len(places))*readPatience)
	defer cancel()
	buf, err := readPlaces(brief, file, places, r.Bytes)
	switch {
	case err == nil:
		c.cache.reads.succeeded()
	case ctx.Err() != nil: // the caller has left, which says nothing of the disk
	case brief.Err() != nil: // the disk is slow, but the bytes may be sound
		c.cache.readFailed(err)
	case errors.Is(err, io.ErrUnexpectedEOF): // the file was cut short, but the disk works
		c.Drop(r)
	default:
		c.Drop(r)
		c.cache.readFailed(err)
	}
	return buf
}

func (c *Cache) readFailed(err error) {
	if c.reads.failed() {
		c.config.Log.Warn("local cache is failing or slow; reads go to the volume", "dir", c.config.Dir, "cause", err)
	}
}

// place is some bytes of the cache's file.
type place struct {
	offset int64
	bytes  int
}

// locate appends the places of r's pieces, or returns none if one is missing.
func (c *Cache) locate(r Range, used bool, places []place) (handles, []place) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for id, piece := range r.pieces() {
		n, ok := c.index.find(id)
		if !ok {
			return handles{}, nil
		}
		if s := c.index.slot(n); used && !s.used.Load() {
			s.used.Store(true)
		}
		places = append(places, place{slotOffset(n) + piece.Offset%PageBytes, piece.Bytes})
	}
	return c.file, places
}

func readPlaces(ctx context.Context, file handles, places []place, bytes int) (*vfs.Buffer, error) {
	if len(places) == 1 {
		return file.read(ctx, places[0])
	}
	whole := vfs.NewBuffer(bytes)
	rest := whole.Bytes
	for _, p := range places {
		piece, err := file.read(ctx, p)
		if err != nil {
			whole.Release()
			return nil, err
		}
		rest = rest[copy(rest, piece.Bytes):]
		piece.Release()
	}
	return whole, nil
}

// Drop forgets the pages under r, whose bytes were found wrong.
func (c *Client) Drop(r Range) {
	if c == nil {
		return
	}
	c.cache.mu.Lock()
	defer c.cache.mu.Unlock()
	for id := range r.pieces() {
		c.cache.index.drop(id)
	}
}
