package vfs

import (
	"context"
	"errors"
)

const (
	// SectorBytes aligns every write. It is the largest unit that a device may tear.
	SectorBytes = 4096
)

// Errors that callers classify with errors.Is, beside fs.ErrNotExist and fs.ErrExist.
var (
	ErrLocked  = errors.New("locked by another user of the store")
	ErrNoSpace = errors.New("no space left on the volume")
)

// FS is a file system. Every call returns when its context ends, even on a hung
// device; the abandoned call may still take effect afterwards.
type FS interface {
	// Create makes a new file for reading and writing. It gets its directory's owner (but
	// see Pin), group and group permissions, and none for others.
	// It fails with fs.ErrExist if the name is taken.
	Create(ctx context.Context, path string, mode WriteMode) (File, error)
	// Open opens a file for reading.
	Open(ctx context.Context, path string) (File, error)
	Remove(ctx context.Context, path string) error
	// Rename replaces newPath atomically.
	Rename(ctx context.Context, oldPath, newPath string) error
	// Link gives a file a second name.
	Link(ctx context.Context, oldPath, newPath string) error
	// MkdirAll makes dir and its missing parents, private to the user, durably.
	MkdirAll(ctx context.Context, dir string) error
	// List returns the entries of dir, sorted by name.
	List(ctx context.Context, dir string) ([]Entry, error)
	// SyncDir makes earlier creates, links, renames and removals in dir durable.
	SyncDir(ctx context.Context, dir string) error
	// Lock takes dir's lock without waiting, or fails with ErrLocked. A shared
	// lock changes no file, and so works on a read-only mount.
	Lock(ctx context.Context, dir string, shared bool) (DirLock, error)
	// FreeBytes returns the space that the user may still fill on dir's volume.
	FreeBytes(ctx context.Context, dir string) (int64, error)
}

// WriteMode says when a file's writes become durable.
type WriteMode int

const (
	// SyncLater makes writes durable at Sync.
	SyncLater WriteMode = iota
	// SyncEachWrite makes each write durable before it returns.
	SyncEachWrite
	// KeepCached is SyncLater, and leaves what is written in the page cache, if OpenCached
	// could read it there. Each write still reaches the device before it returns, so the
	// kernel has nothing to write back later.
	KeepCached
	// Reuse is SyncLater, but Create opens a file that exists, with its contents.
	Reuse
)

// LocalDisk returns the file system of the machine's own disks, given that of a store.
// It is fs itself unless that has a method of this name, as OS and the model of a volume do.
func LocalDisk(fs FS) FS {
	if volume, ok := fs.(interface{ LocalDisk() FS }); ok {
		return volume.LocalDisk()
	}
	return fs
}

// Entry is one name in a directory.
type Entry struct {
	Name  string
	Bytes int64
	IsDir bool
}

// File is an open file, safe for concurrent use. Memory given to ReadAt and
// WriteAt comes from NewBuffer. If a call ends with its context's error, the
// device may still be using that memory: drop the Buffer without releasing it.
type File interface {
	// ReadAt fills p from off, both multiples of ReadAlign. It is short only at
	// the end of the file, and then returns io.EOF.
	ReadAt(ctx context.Context, p []byte, off int64) (int, error)
	// WriteAt writes all of p at off, both multiples of SectorBytes.
	WriteAt(ctx context.Context, p []byte, off int64) error
	// Allocate reserves space, and grows the file to at least size.
	Allocate(ctx context.Context, size int64) error
	Truncate(ctx context.Context, size int64) error
	// Sync makes the file's contents and size durable. Never retry a failed one.
	Sync(ctx context.Context) error
	Size(ctx context.Context) (int64, error)
	// ReadAlign is a power of two, at most SectorBytes.
	ReadAlign() int
	// Direct reports whether I/O bypasses the page cache.
	Direct() bool
	// Close does not wait for abandoned calls; they keep the descriptor until they end.
	Close() error
}
