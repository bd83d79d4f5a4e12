package heapfs

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/sluice/sluice/vfs"
)

type sector = [vfs.SectorBytes]byte

var zeros sector

// file is both a file and every handle on it.
type file struct {
	mu      sync.RWMutex
	sectors []*sector // nil for one of zeros, so that reserved space takes no memory
	size    int64
}

func (f *file) ReadAt(ctx context.Context, p []byte, off int64) (n int, err error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	f.mu.RLock()
	defer f.mu.RUnlock()
	if left := max(f.size-off, 0); left < int64(len(p)) {
		p, err = p[:left], io.EOF
	}
	for n < len(p) {
		at := off + int64(n)
		s := f.sectors[at/vfs.SectorBytes]
		if s == nil {
			s = &zeros
		}
		n += copy(p[n:], s[at%vfs.SectorBytes:])
	}
	return n, err
}

func (f *file) WriteAt(ctx context.Context, p []byte, off int64) error {
	return f.change(ctx, func() {
		f.resize(max(f.size, off+int64(len(p))))
		i := off / vfs.SectorBytes
		for part := range slices.Chunk(p, vfs.SectorBytes) {
			if f.sectors[i] == nil && sector(part) != zeros {
				f.sectors[i] = new(sector)
			}
			if f.sectors[i] != nil {
				copy(f.sectors[i][:], part)
			}
			i++
		}
	})
}

func (f *file) Allocate(ctx context.Context, size int64) error {
	return f.change(ctx, func() { f.resize(max(f.size, size)) })
}

func (f *file) Truncate(ctx context.Context, size int64) error {
	return f.change(ctx, func() { f.resize(size) })
}

func (f *file) change(ctx context.Context, call func()) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	call()
	return nil
}

// resize requires f.mu.
func (f *file) resize(size int64) {
	count := int((size + vfs.SectorBytes - 1) / vfs.SectorBytes)
	if count > len(f.sectors) {
		f.sectors = append(f.sectors, make([]*sector, count-len(f.sectors))...)
	}
	f.sectors, f.size = slices.Delete(f.sectors, count, len(f.sectors)), size
	if used := size % vfs.SectorBytes; used > 0 && f.sectors[count-1] != nil {
		clear(f.sectors[count-1][used:]) // in case it grows again
	}
}

func (f *file) length() int64 {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.size
}

func (f *file) Size(ctx context.Context) (int64, error) { return f.length(), ctx.Err() }
func (f *file) Sync(ctx context.Context) error          { return ctx.Err() }
func (f *file) ReadAlign() int                          { return 1 }
func (f *file) Direct() bool                            { return true }
func (f *file) Close() error                            { return nil }
