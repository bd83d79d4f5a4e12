package vfs

import (
	"context"
	"errors"
	"io"
	"path/filepath"
)

// ErrDirGone means that the path of a locked directory no longer leads to it.
var ErrDirGone = errors.New("the directory was removed, renamed or replaced while in use")

// LockName is the file that stands for its directory's lock on Windows.
const LockName = "LOCK"

// DirLock is the lock on a directory, and a hold on that very directory.
type DirLock interface {
	io.Closer
	// Verify fails with ErrDirGone unless the directory is still at its path and, if a
	// name is given, holds it. The kernel answers from its caches.
	Verify(name string) error
}

// Pin says whose directory a call works in. It travels in the call's context, so
// that it passes through every layer above the file system that made the lock.
type Pin struct {
	// Lock, if set, is that of the directory. The call fails with ErrDirGone
	// rather than touch another directory that has taken its path.
	Lock DirLock
	// OwnerFile, if it exists, is the file whose owner a new file or directory gets.
	OwnerFile string
}

type pinKey struct{}

// Context returns ctx with p, for calls on the directory and the names in it.
func (p Pin) Context(ctx context.Context) context.Context { return context.WithValue(ctx, pinKey{}, p) }

// PinOf returns the Pin of a call, which is zero if it has none.
func PinOf(ctx context.Context) Pin {
	p, _ := ctx.Value(pinKey{}).(Pin)
	return p
}

// Pinned returns fs with p on every call in dir. Calls elsewhere pass as they are.
func Pinned(fs FS, dir string, p Pin) FS { return pinnedFS{fs, filepath.Clean(dir), p} }

type pinnedFS struct {
	FS
	dir string
	pin Pin
}

func (p pinnedFS) in(ctx context.Context, dir string) context.Context {
	if filepath.Clean(dir) != p.dir {
		return ctx
	}
	return p.pin.Context(ctx)
}

func (p pinnedFS) Create(ctx context.Context, path string, mode WriteMode) (File, error) {
	return p.FS.Create(p.in(ctx, filepath.Dir(path)), path, mode)
}

func (p pinnedFS) Open(ctx context.Context, path string) (File, error) {
	return p.FS.Open(p.in(ctx, filepath.Dir(path)), path)
}

func (p pinnedFS) Remove(ctx context.Context, path string) error {
	return p.FS.Remove(p.in(ctx, filepath.Dir(path)), path)
}

func (p pinnedFS) Rename(ctx context.Context, oldPath, newPath string) error {
	return p.FS.Rename(p.in(ctx, filepath.Dir(oldPath)), oldPath, newPath)
}

func (p pinnedFS) Link(ctx context.Context, oldPath, newPath string) error {
	return p.FS.Link(p.in(ctx, filepath.Dir(oldPath)), oldPath, newPath)
}

func (p pinnedFS) List(ctx context.Context, dir string) ([]Entry, error) {
	return p.FS.List(p.in(ctx, dir), dir)
}

func (p pinnedFS) SyncDir(ctx context.Context, dir string) error {
	return p.FS.SyncDir(p.in(ctx, dir), dir)
}

func (p pinnedFS) FreeBytes(ctx context.Context, dir string) (int64, error) {
	return p.FS.FreeBytes(p.in(ctx, dir), dir)
}

// around runs call between two checks that a locked directory is still in its place.
func (p Pin) around(call func() error) error {
	if p.Lock == nil {
		return call()
	}
	if err := p.Lock.Verify(""); err != nil {
		return err
	}
	err := call()
	if gone := p.Lock.Verify(""); gone != nil {
		return gone
	}
	return err
}
