// Package heapfs keeps one directory on the Go heap, for stores that have no files. It is not a stable API.
package heapfs

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/sluice/sluice/vfs"
)

// freeBytes is more than any heap holds.
const freeBytes = 1 << 46

// FS is a file system in which one directory, which has none inside it, is in memory.
type FS struct {
	dir   string
	outer vfs.FS

	mu     sync.Mutex
	files  map[string]*file // by name
	locked bool
}

// Mount returns outer with an empty directory in memory at dir. It is emptied again when its lock is released.
func Mount(outer vfs.FS, dir string) *FS {
	return &FS{dir: filepath.Clean(dir), outer: outer, files: map[string]*file{}}
}

func (h *FS) isDir(path string) bool { return filepath.Clean(path) == h.dir }
func (h *FS) holds(path string) bool { return filepath.Dir(path) == h.dir }

// use runs call under the lock, and names the operation and the path in its error.
func (h *FS) use(ctx context.Context, op, path string, call func(name string) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := call(filepath.Base(path)); err != nil {
		return &fs.PathError{Op: op, Path: path, Err: err}
	}
	return nil
}

// Create implements vfs.FS.
func (h *FS) Create(ctx context.Context, path string, mode vfs.WriteMode) (vfs.File, error) {
	if !h.holds(path) {
		return h.outer.Create(ctx, path, mode)
	}
	f := new(file)
	if err := h.use(ctx, "create", path, func(name string) error { return h.insert(name, f) }); err != nil {
		return nil, err
	}
	return f, nil
}

func (h *FS) insert(name string, f *file) error {
	if h.files[name] != nil {
		return fs.ErrExist
	}
	h.files[name] = f
	return nil
}

// Open implements vfs.FS.
func (h *FS) Open(ctx context.Context, path string) (opened vfs.File, err error) {
	if !h.holds(path) {
		return h.outer.Open(ctx, path)
	}
	err = h.withFile(ctx, "open", path, func(_ string, f *file) error {
		opened = f
		return nil
	})
	return opened, err
}

// withFile is use for a file that must exist.
func (h *FS) withFile(ctx context.Context, op, path string, call func(name string, f *file) error) error {
	return h.use(ctx, op, path, func(name string) error {
		if h.files[name] == nil {
			return fs.ErrNotExist
		}
		return call(name, h.files[name])
	})
}

// Remove implements vfs.FS.
func (h *FS) Remove(ctx context.Context, path string) error {
	if !h.holds(path) {
		return h.outer.Remove(ctx, path)
	}
	return h.withFile(ctx, "remove", path, func(name string, _ *file) error {
		delete(h.files, name)
		return nil
	})
}

// Rename implements vfs.FS.
func (h *FS) Rename(ctx context.Context, oldPath, newPath string) error {
	if !h.holds(oldPath) && !h.holds(newPath) {
		return h.outer.Rename(ctx, oldPath, newPath)
	}
	return h.within(ctx, "rename", oldPath, newPath, func(name string, f *file) error {
		delete(h.files, name)
		h.files[filepath.Base(newPath)] = f
		return nil
	})
}

// Link implements vfs.FS.
func (h *FS) Link(ctx context.Context, oldPath, newPath string) error {
	if !h.holds(oldPath) && !h.holds(newPath) {
		return h.outer.Link(ctx, oldPath, newPath)
	}
	return h.within(ctx, "link", oldPath, newPath, func(_ string, f *file) error { return h.insert(filepath.Base(newPath), f) })
}

// within is withFile for a call that cannot cross from one file system to another.
func (h *FS) within(ctx context.Context, op, oldPath, newPath string, call func(name string, f *file) error) error {
	if !h.holds(oldPath) || !h.holds(newPath) {
		return &fs.PathError{Op: op, Path: newPath, Err: errors.ErrUnsupported}
	}
	return h.withFile(ctx, op, oldPath, call)
}

// MkdirAll implements vfs.FS.
func (h *FS) MkdirAll(ctx context.Context, dir string) error {
	for parent := filepath.Clean(dir); parent != filepath.Dir(parent); parent = filepath.Dir(parent) {
		if h.holds(parent) {
			return &fs.PathError{Op: "mkdir", Path: dir, Err: errors.ErrUnsupported}
		}
	}
	if !h.isDir(dir) {
		return h.outer.MkdirAll(ctx, dir)
	}
	return ctx.Err()
}

// List implements vfs.FS.
func (h *FS) List(ctx context.Context, dir string) (entries []vfs.Entry, err error) {
	if !h.isDir(dir) {
		return h.outer.List(ctx, dir)
	}
	err = h.use(ctx, "list", dir, func(string) error {
		for _, name := range slices.Sorted(maps.Keys(h.files)) {
			entries = append(entries, vfs.Entry{Name: name, Bytes: h.files[name].length()})
		}
		return nil
	})
	return entries, err
}

// SyncDir implements vfs.FS.
func (h *FS) SyncDir(ctx context.Context, dir string) error {
	if !h.isDir(dir) {
		return h.outer.SyncDir(ctx, dir)
	}
	return ctx.Err()
}

// FreeBytes implements vfs.FS.
func (h *FS) FreeBytes(ctx context.Context, dir string) (int64, error) {
	if !h.isDir(dir) {
		return h.outer.FreeBytes(ctx, dir)
	}
	return freeBytes, ctx.Err()
}

// Lock implements vfs.FS. The lock on the directory in memory is never shared.
func (h *FS) Lock(ctx context.Context, dir string, shared bool) (vfs.DirLock, error) {
	if !h.isDir(dir) {
		return h.outer.Lock(ctx, dir, shared)
	}
	err := h.use(ctx, "lock", dir, func(string) error {
		if h.locked {
			return vfs.ErrLocked
		}
		h.locked = true
		return nil
	})
	if err != nil {
		return nil, err
	}
	return dirLock{h}, nil
}

type dirLock struct{ fs *FS }

// Verify cannot fail, since nothing outside the process reaches the directory.
func (dirLock) Verify(string) error { return nil }

func (l dirLock) Close() error {
	l.fs.mu.Lock()
	defer l.fs.mu.Unlock()
	clear(l.fs.files)
	l.fs.locked = false
	return nil
}
