package sstable

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/vfs"
)

// File is a table's bytes.
type File interface {
	Name() string
	// ReadRange reads the device, past every cache.
	ReadRange(ctx context.Context, offset int64, n int) (*vfs.Buffer, error)
}

// Purpose says why bytes are read, and so whether they are worth caching.
type Purpose int

// The purposes.
const (
	ForLookup   Purpose = iota // a Get, a short scan or an index page: likely to be wanted again
	ForLongScan                // worth only memory that nothing else wants
	ForMerge                   // about to be deleted
)

// PagedFile is a File that may be in the page cache.
type PagedFile interface {
	File
	// TryRead fills p if that takes no wait at all, not even to open the file.
	TryRead(p []byte, offset int64) bool
	// IsCached reports whether TryRead would probably succeed.
	IsCached(offset int64, n int) bool
	// ReadCached returns nil if the page cache lacks any of the bytes.
	ReadCached(ctx context.Context, offset int64, n int, why Purpose) (*vfs.Buffer, error)
	// Fetch reads the device, and leaves the bytes in the page cache if they are worth it.
	Fetch(ctx context.Context, offset int64, n int, why Purpose) (*vfs.Buffer, error)
	// Evict drops bytes from the page cache. It reports false if they cannot have come from there.
	Evict(offset int64, n int) bool
	// FitsPageCache reports whether the whole store does.
	FitsPageCache() bool
	// OpBytes returns the most that the device reads for one operation.
	OpBytes() int
}

func asPaged(file File) PagedFile {
	if paged, ok := file.(PagedFile); ok {
		return paged
	}
	return unpaged{file}
}

// unpaged is a File that is never in the page cache.
type unpaged struct{ File }

func (unpaged) TryRead([]byte, int64) bool { return false }
func (unpaged) IsCached(int64, int) bool   { return false }
func (unpaged) Evict(int64, int) bool      { return false }
func (unpaged) OpBytes() int               { return vfs.MaxRequestBytes }
func (unpaged) FitsPageCache() bool        { return false }

func (unpaged) ReadCached(context.Context, int64, int, Purpose) (*vfs.Buffer, error) { return nil, nil }

func (f unpaged) Fetch(ctx context.Context, offset int64, n int, _ Purpose) (*vfs.Buffer, error) {
	return f.ReadRange(ctx, offset, n)
}

// read reads an extent from the device, past every cache.
func read(ctx context.Context, file File, at extent) (*vfs.Buffer, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	buf, err := file.ReadRange(ctx, at.start, at.size())
	return buf, asDamage(err, file, at)
}

// asDamage turns the errors that mean a table is not all there into damage.
func asDamage(err error, file File, at extent) error {
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return &wire.Damage{File: file.Name(), Offset: at.start, Detail: "table is cut short"}
	case errors.Is(err, fs.ErrNotExist):
		return &wire.Damage{File: file.Name(), Detail: "table is missing"}
	}
	return err
}
