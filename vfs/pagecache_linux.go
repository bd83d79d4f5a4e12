package vfs

// Reading through the page cache without I/O that no limiter has seen:
//
//   - The kernel's read-ahead is off. A miss is fetched by FADV_WILLNEED, which reads
//     exactly the pages named, in one request, whatever the device's read-ahead is set to.
//   - A hit is a read with RWF_NOWAIT. From Linux 6.12 such a read starts I/O if it fails,
//     so cachestat is asked first. Should a page go between the two calls, the caller pays
//     for it a moment later, as for any miss.
//   - Older kernels may lack cachestat, but there the failed read is harmless, and serves in its place.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"golang.org/x/sys/unix"
)

// maxFolioBytes is the largest unit in which the kernel caches a file. It evicts none in part.
const maxFolioBytes = 2 << 20

// failedTryIsHarmless reports whether the kernel is older than 6.12.
var failedTryIsHarmless = sync.OnceValue(func() bool {
	var name unix.Utsname
	var major, minor int
	if unix.Uname(&name) != nil {
		return false
	}
	if _, err := fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor); err != nil {
		return false
	}
	return major < 6 || major == 6 && minor < 12
})

// usePageCache switches a file from direct I/O to the page cache, if hits can be told from misses there.
func (f *osFile) usePageCache() bool {
	if !f.hasCachestat() && !failedTryIsHarmless() {
		return false
	}
	flags, err := unix.FcntlInt(f.fd, unix.F_GETFL, 0)
	if err == nil {
		_, err = unix.FcntlInt(f.fd, unix.F_SETFL, flags&^unix.O_DIRECT)
	}
	if err != nil {
		return false
	}
	f.disableReadahead()
	// A read far past the end needs no I/O, but is refused where RWF_NOWAIT is.
	const pastTheEnd = 1 << 40
	if _, err := f.readNoWait(make([]byte, 1), pastTheEnd); err != nil && !errors.Is(err, unix.EAGAIN) {
		f.enableDirect()
		return false
	}
	f.readAlign = SectorBytes
	return true
}

func (f *osFile) readNoWait(p []byte, off int64) (int, error) {
	return unix.Preadv2(int(f.fd), [][]byte{p}, off, unix.RWF_NOWAIT)
}

// cachestat counts the cached pages that a span touches. It is not empty, which would mean the whole file.
func (f *osFile) cachestat(s Span) (pages int64, err error) {
	var stat unix.Cachestat_t
	err = unix.Cachestat(uint(f.fd), &unix.CachestatRange{Off: uint64(s.Start), Len: uint64(s.Bytes())}, &stat, 0)
	return int64(stat.Cache), err
}

// hasCachestat is false before Linux 6.5, where a sandbox forbids the call, and for a user who may not write the file.
func (f *osFile) hasCachestat() bool {
	_, err := f.cachestat(Span{0, 1})
	return err == nil
}

func (o *osFS) SpareMemory() int64 {
	if o.policy != bypassCache {
		return 0
	}
	return spareMemory(systemFiles)
}

func (o *osFS) OpenCached(ctx context.Context, path string) (CachedFile, error) {
	f := &osCachedFile{file: &osFile{fs: o, path: path, mode: KeepCached}}
	if err := o.calls.run(ctx, func() error { return f.open(PinOf(ctx)) }, func() { _ = f.Close() }); err != nil {
		return nil, PathError("open", path, err)
	}
	return f, nil
}

type osCachedFile struct {
	file         *osFile
	size         int64
	hasCachestat bool
}

func (c *osCachedFile) open(pin Pin) error {
	if err := c.file.open(pin); err != nil {
		return err
	}
	info, err := c.file.file.Stat()
	if err == nil && c.file.policy != fillCache {
		err = errors.ErrUnsupported
	}
	if err != nil {
		_ = c.Close() // it was never used
		return err
	}
	c.size, c.hasCachestat = info.Size(), c.file.hasCachestat()
	return nil
}

func (c *osCachedFile) Size() int64  { return c.size }
func (c *osCachedFile) Close() error { return c.file.Close() }

func (c *osCachedFile) TryRead(p []byte, off int64) bool {
	if !c.file.acquire() {
		return false
	}
	defer c.file.release()
	if pages := (Span{off, off + int64(len(p))}).aligned(pageBytes); c.hasCachestat && c.cachedBytes(pages) < pages.Bytes() {
		return false
	}
	n, _ := c.file.readNoWait(p, off) // any error is a miss, and Load will meet it again
	return n == len(p)
}

func (c *osCachedFile) CachedBytes(s Span) int64 {
	if !c.file.acquire() {
		return 0
	}
	defer c.file.release()
	return c.cachedBytes(s)
}

func (c *osCachedFile) cachedBytes(s Span) (cached int64) {
	if c.hasCachestat && s.Bytes() > 0 {
		pages, _ := c.file.cachestat(s) // an error counts none
		return pages * pageBytes
	}
	for off := s.Start; off < s.End; off += pageBytes {
		var one [1]byte
		if n, _ := c.file.readNoWait(one[:], off); n == 1 {
			cached += pageBytes
		}
	}
	return cached
}

func (c *osCachedFile) Evict(s Span) {
	if c.file.acquire() {
		defer c.file.release()
		c.advise(s.aligned(maxFolioBytes), unix.FADV_DONTNEED)
	}
}

func (c *osCachedFile) advise(s Span, advice int) {
	if s.Bytes() > 0 { // or it would reach to the end of the file
		c.file.advise(s.Start, int(s.Bytes()), advice)
	}
}

func (c *osCachedFile) Load(ctx context.Context, l Load) (Span, error) {
	err := c.file.fs.loads.run(ctx, func() error { return c.load(l) }, nil)
	return l.Fetch, PathError("read", c.file.path, err)
}

func (c *osCachedFile) load(l Load) error {
	if !c.file.acquire() {
		return fs.ErrClosed
	}
	defer c.file.release()
	if c.cachedBytes(l.Fetch) > 0 { // the kernel would make a request for each gap
		c.advise(l.Fetch, unix.FADV_DONTNEED)
	}
	c.advise(l.Fetch, unix.FADV_WILLNEED)
	_, err := c.file.file.ReadAt(l.Bytes, l.Offset)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	if err != nil { // pages that failed stay in the cache, and would seem to be on their way
		c.advise(l.Fetch, unix.FADV_DONTNEED)
		c.advise(Span{l.Offset, l.Offset + int64(len(l.Bytes))}.aligned(pageBytes), unix.FADV_DONTNEED)
	}
	return err
}
