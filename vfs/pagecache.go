package vfs

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sort"

	"golang.org/x/sync/errgroup"
)

// pageBytes is the unit of the page cache. It is a multiple of SectorBytes.
var pageBytes = int64(max(os.Getpagesize(), SectorBytes))

// PageCacher is an FS that can read files through the page cache, and tell a hit from a
// miss. A layer that embeds an FS does not inherit it, and so sees every read.
type PageCacher interface {
	// OpenCached opens a file that no longer changes. It fails with errors.ErrUnsupported
	// where the kernel or the file system lacks a call.
	OpenCached(ctx context.Context, path string) (CachedFile, error)
	// SpareMemory estimates how large the page cache can grow. It is 0 if there is none.
	SpareMemory() int64
}

// OpenCached calls the method of that name, if fs has it.
func OpenCached(ctx context.Context, fs FS, path string) (CachedFile, error) {
	if cacher, ok := fs.(PageCacher); ok {
		return cacher.OpenCached(ctx, path)
	}
	return nil, errors.ErrUnsupported
}

// SpareMemory calls the method of that name, if fs has it.
func SpareMemory(fs FS) int64 {
	if cacher, ok := fs.(PageCacher); ok {
		return cacher.SpareMemory()
	}
	return 0
}

// CachedFile is a file that is read through the page cache. Only Load reaches the
// device or waits for it. It is safe for concurrent use, and its other methods miss after Close.
type CachedFile interface {
	// Size returns the size that the file had when it was opened.
	Size() int64
	// TryRead fills p from off if the page cache has all of it. Neither need be aligned.
	TryRead(p []byte, off int64) bool
	// CachedBytes returns how much of a span of whole pages is in the page cache, or on its way.
	CachedBytes(s Span) int64
	// Load carries out l, and returns the span that it fetched. If it ends with its
	// context's error, the device may still be using l.Bytes.
	Load(ctx context.Context, l Load) (Span, error)
	// Evict drops a span from the page cache, and perhaps its surroundings.
	Evict(s Span)
	Close() error
}

// Span is the bytes of a file with Start <= offset < End.
type Span struct{ Start, End int64 }

// Bytes returns the length of s.
func (s Span) Bytes() int64 { return s.End - s.Start }

// aligned grows s to multiples of a power of two.
func (s Span) aligned(align int64) Span { return Span{s.Start &^ (align - 1), AlignUp(s.End, align)} }

// Load is a read that has missed the page cache.
type Load struct {
	Bytes  []byte // to be filled
	Offset int64
	// Fetch is the pages to read from the device, by one request even if some are cached.
	// It covers all that Bytes lacks, and is empty if those pages are on their way.
	Fetch Span
	// Widen lets a limiter grow Fetch, with bandwidth that would otherwise go unused.
	Widen bool
}

// IsCached reports whether the page cache has the n bytes at off.
func IsCached(f CachedFile, off int64, n int) bool {
	return allCached(f, Span{off, off + int64(n)}.aligned(pageBytes))
}

func allCached(f CachedFile, s Span) bool { return f.CachedBytes(s) == s.Bytes() }

// ReadThrough is ReadRange by way of the page cache: it fetches only the pages that are
// missing, and leaves them there. It also returns how many bytes widening added.
func ReadThrough(ctx context.Context, f CachedFile, off int64, n int, widen bool) (_ *Buffer, widened int64, err error) {
	if off < 0 || n < 0 || off > f.Size()-int64(n) {
		return nil, 0, io.ErrUnexpectedEOF
	}
	b := NewBuffer(n)
	if pages := (Span{off, off + int64(n)}).aligned(pageBytes); pages.Bytes() > MaxRequestBytes {
		err = loadInPieces(ctx, f, b.Bytes, off)
	} else {
		l := Load{Bytes: b.Bytes, Offset: off, Fetch: missing(f, pages), Widen: widen}
		var fetched Span
		fetched, err = f.Load(ctx, l)
		widened = max(fetched.Bytes()-l.Fetch.Bytes(), 0)
	}
	if err != nil {
		releaseUnlessAbandoned(ctx, b)
		return nil, 0, err
	}
	return b, widened, nil
}

// loadInPieces starts no piece after one has failed, but waits for all that it started,
// because they use p.
func loadInPieces(ctx context.Context, f CachedFile, p []byte, off int64) error {
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(requestsInFlight)
	for len(p) > 0 && failed.Err() == nil {
		size := min(int64(len(p)), MaxRequestBytes-off%pageBytes)
		piece := Load{Bytes: p[:size], Offset: off}
		group.Go(func() error {
			piece.Fetch = missing(f, Span{piece.Offset, piece.Offset + size}.aligned(pageBytes))
			_, err := f.Load(ctx, piece)
			return err
		})
		p, off = p[size:], off+size
	}
	return group.Wait()
}

// missing returns pages without the cached ones at either end.
func missing(f CachedFile, pages Span) Span {
	if f.CachedBytes(pages) == 0 {
		return pages
	}
	pages.Start += pageBytes * int64(sort.Search(int(pages.Bytes()/pageBytes), func(i int) bool {
		return !allCached(f, Span{pages.Start, pages.Start + int64(i+1)*pageBytes})
	}))
	pages.End -= pageBytes * int64(sort.Search(int(pages.Bytes()/pageBytes), func(i int) bool {
		return !allCached(f, Span{pages.End - int64(i+1)*pageBytes, pages.End})
	}))
	return pages
}

// widest grows fetch up to maxBytes. It takes in no cached page, which would split the
// request in two, and ends on multiples of a power of two, so that the gaps left between
// such reads are large enough to be filled by others like them.
func widest(f CachedFile, fetch Span, maxBytes int64) Span {
	best := fetch
	for align := 2 * pageBytes; align <= MaxRequestBytes; align *= 2 {
		wider := fetch.aligned(align)
		wider.End = min(wider.End, AlignUp(f.Size(), pageBytes))
		if wider.Bytes() > min(maxBytes, MaxRequestBytes) || f.CachedBytes(wider) > 0 {
			break
		}
		best = wider
	}
	return best
}

func (p pinnedFS) SpareMemory() int64 { return SpareMemory(p.FS) }

func (p pinnedFS) OpenCached(ctx context.Context, path string) (CachedFile, error) {
	return OpenCached(p.in(ctx, filepath.Dir(path)), p.FS, path)
}

func (m meteredFS) SpareMemory() int64 { return SpareMemory(m.FS) }

func (m meteredFS) OpenCached(ctx context.Context, path string) (CachedFile, error) {
	f, err := OpenCached(ctx, m.FS, path)
	if err != nil {
		return nil, err
	}
	return &meteredCachedFile{f, m.meter}, nil
}

type meteredCachedFile struct {
	CachedFile
	meter Meter
}

func (f *meteredCachedFile) Load(ctx context.Context, l Load) (Span, error) {
	if l.Fetch.Bytes() == 0 { // another read has paid for the pages
		return f.CachedFile.Load(ctx, l)
	}
	return f.meter.Load(ctx, f.CachedFile, l)
}

// Load looks at the page cache again when its turn comes, since other reads have been filling it meanwhile.
func (m limiterMeter) Load(ctx context.Context, f CachedFile, l Load) (fetched Span, err error) {
	resize := func(maxBytes int) int {
		if l.Fetch = missing(f, l.Fetch); l.Widen && l.Fetch.Bytes() > 0 {
			l.Fetch = widest(f, l.Fetch, int64(maxBytes))
		}
		return int(l.Fetch.Bytes())
	}
	err = m.limiter.DoResized(ctx, int(l.Fetch.Bytes()), resize, func() (err error) {
		fetched, err = f.Load(ctx, l)
		return err
	})
	return fetched, err
}
