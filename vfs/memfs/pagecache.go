package memfs

import (
	"container/list"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/sluice/sluice/vfs"
)

// pageCache models the kernel's. It holds copies, so damage to the disk does not show
// in a cached page, nor the reverse. It evicts the page that was used longest ago.
// Its methods need the FS's mutex.
type pageCache struct {
	pages  map[pageKey]*list.Element
	recent list.List // of page, least recently used first
}

type pageKey struct {
	node  *node
	index int64
}

type page struct {
	pageKey
	data sector
}

// SetPageCache gives the FS a page cache of that size, or with 0 none, as at first.
// Shrinking it evicts pages. It keeps its size after a crash, but starts empty.
func (m *FS) SetPageCache(bytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pageCacheBytes = bytes
	m.trimPages(bytes)
}

// EvictPages shrinks the page cache to at most keepBytes for a moment, as another program's demand would.
func (m *FS) EvictPages(keepBytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.trimPages(keepBytes)
}

// CachedBytes returns how much the page cache holds.
func (m *FS) CachedBytes() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return int64(m.cache.recent.Len()) * vfs.SectorBytes
}

// SpareMemory implements vfs.PageCacher.
func (m *FS) SpareMemory() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.pageCacheBytes
}

// OpenCached implements vfs.PageCacher. A hook sees it as OpOpen, a Load as OpRead, and no hit at all.
func (m *FS) OpenCached(ctx context.Context, path string) (vfs.CachedFile, error) {
	m.mu.Lock()
	supported := m.pageCacheBytes > 0 && !m.noDirect
	m.mu.Unlock()
	if !supported {
		return nil, errors.ErrUnsupported
	}
	f := &cachedFile{memFile: &memFile{mem: m, path: path}}
	_, err := m.open(ctx, OpOpen, f.memFile, func() (*node, error) {
		n, err := m.findFile(path)
		if err == nil {
			f.size = n.now.size
		}
		return n, err
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (m *FS) trimPages(keepBytes int64) {
	for c := &m.cache; int64(c.recent.Len())*vfs.SectorBytes > keepBytes; {
		c.drop(c.recent.Front().Value.(page).pageKey)
	}
}

// cachePages copies a span of a file from the disk to the page cache.
func (m *FS) cachePages(n *node, s vfs.Span) {
	c := &m.cache
	if c.pages == nil {
		c.pages = map[pageKey]*list.Element{}
	}
	s.End = min(s.End, n.now.size)
	for key := range pagesOf(n, s) {
		c.drop(key)
		c.pages[key] = c.recent.PushBack(page{key, n.now.sector(key.index)})
	}
	m.trimPages(m.pageCacheBytes)
}

func (c *pageCache) drop(key pageKey) {
	if e := c.pages[key]; e != nil {
		c.recent.Remove(e)
		delete(c.pages, key)
	}
}

func (c *pageCache) dropSpan(n *node, s vfs.Span) {
	if len(c.pages) > 0 {
		for key := range pagesOf(n, s) {
			c.drop(key)
		}
	}
}

func pagesOf(n *node, s vfs.Span) func(yield func(pageKey) bool) {
	return func(yield func(pageKey) bool) {
		for i := s.Start / vfs.SectorBytes; i*vfs.SectorBytes < s.End && yield(pageKey{n, i}); i++ {
		}
	}
}

type cachedFile struct {
	*memFile
	size int64
}

func (f *cachedFile) Size() int64 { return f.size }

func (f *cachedFile) TryRead(p []byte, off int64) bool {
	f.mem.mu.Lock()
	defer f.mem.mu.Unlock()
	if f.closed || f.mem.crashed || off+int64(len(p)) > f.size {
		return false
	}
	for key := range pagesOf(f.node, vfs.Span{Start: off, End: off + int64(len(p))}) {
		if f.mem.cache.pages[key] == nil {
			return false
		}
	}
	f.read(p, off)
	return true
}

// read takes each page from the cache, or else from the disk. It needs the mutex.
func (f *cachedFile) read(p []byte, off int64) {
	for n := 0; n < len(p); {
		at := off + int64(n)
		data := f.node.now.sector(at / vfs.SectorBytes)
		if e := f.mem.cache.pages[pageKey{f.node, at / vfs.SectorBytes}]; e != nil {
			f.mem.cache.recent.MoveToBack(e)
			data = e.Value.(page).data
		}
		n += copy(p[n:], data.bytes()[at%vfs.SectorBytes:])
	}
}

func (f *cachedFile) CachedBytes(s vfs.Span) (cached int64) {
	f.mem.mu.Lock()
	defer f.mem.mu.Unlock()
	if f.closed || f.mem.crashed {
		return 0
	}
	for off := s.Start; off < s.End; off += vfs.SectorBytes {
		if f.mem.cache.pages[pageKey{f.node, off / vfs.SectorBytes}] != nil {
			cached += vfs.SectorBytes
		}
	}
	return cached
}

func (f *cachedFile) Evict(s vfs.Span) {
	f.mem.mu.Lock()
	defer f.mem.mu.Unlock()
	f.mem.cache.dropSpan(f.node, s)
}

func (f *cachedFile) Load(ctx context.Context, l vfs.Load) (vfs.Span, error) {
	if l.Fetch.Bytes() == 0 && f.TryRead(l.Bytes, l.Offset) {
		return l.Fetch, nil
	}
	op := Op{Kind: OpRead, Path: f.path, Offset: l.Fetch.Start, Bytes: int(l.Fetch.Bytes())}
	if err := f.check(op, true); err != nil {
		return vfs.Span{}, err
	}
	return l.Fetch, f.mem.do(ctx, op, func(fault Fault) error {
		if l.Offset+int64(len(l.Bytes)) > f.node.now.size {
			return io.ErrUnexpectedEOF
		}
		fetched := vfs.Span{Start: l.Fetch.Start, End: l.Fetch.Start + int64(fault.allowedBytes(op.Bytes))}
		f.mem.stats.ReadBytes += fetched.Bytes()
		f.mem.cachePages(f.node, fetched)
		if fault.succeeds() {
			f.read(l.Bytes, l.Offset)
		}
		return nil
	})
}

// FlipCachedBit inverts one bit of the byte at off in the page cache alone, as bad
// memory would. It reports whether that page is cached.
func (m *FS) FlipCachedBit(path string, off int64, bit int) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	n, err := m.findFile(path)
	e := m.cache.pages[pageKey{n, off / vfs.SectorBytes}]
	if err != nil || e == nil {
		return false
	}
	flipped := e.Value.(page)
	flipped.data = slices.Clone(flipped.data.bytes())
	flipped.data[off%vfs.SectorBytes] ^= 1 << bit
	e.Value = flipped
	return true
}
