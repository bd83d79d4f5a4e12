package vfs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
)

const (
	privateFile = 0o600
	privateDir  = 0o700
)

// OS returns the machine's file system, with direct I/O. Where that is refused,
// files report it through Direct, stay as durable, and on Linux are written back
// and dropped from the page cache request by request.
//
// Each value has its own bounded share of threads, so use one for each volume:
// a hung volume then holds up no other. It needs no Close: it keeps no goroutine
// or descriptor once its files are closed.
func OS() FS { return newOS(bypassCache) }

// Buffered is like OS, but leaves all caching and write-back to the kernel.
func Buffered() FS { return newOS(useCache) }

// cachePolicy says how a file uses the page cache.
type cachePolicy int

const (
	bypassCache cachePolicy = iota
	drainCache              // the fallback: pass through the cache, but leave nothing in it
	fillCache               // write through the cache, and leave the pages there
	useCache
)

type osFS struct {
	policy        cachePolicy
	reads, writes requestPool // apart, so that stuck writes cannot starve reads
	loads         callPool    // reads into the page cache, which have no asynchronous form
	calls         callPool
	closer        closer
	aio           aioQueue
	loneReads     atomic.Int64 // in a row
}

func newOS(policy cachePolicy) *osFS {
	return &osFS{
		policy: policy,
		reads:  newRequestPool(maxReads),
		writes: newRequestPool(maxWrites),
		loads:  make(callPool, maxReads),
		calls:  make(callPool, maxCalls),
		closer: closer{slots: make(callPool, maxCloses)},
	}
}

// LocalDisk has threads of its own, so that calls that hang there hold up none on the volume.
func (o *osFS) LocalDisk() FS { return newOS(o.policy) }

func (o *osFS) Create(ctx context.Context, path string, mode WriteMode) (File, error) {
	return o.open(ctx, "create", &osFile{fs: o, path: path, writable: true, mode: mode})
}

func (o *osFS) Open(ctx context.Context, path string) (File, error) {
	return o.open(ctx, "open", &osFile{fs: o, path: path})
}

func (o *osFS) open(ctx context.Context, op string, f *osFile) (File, error) {
	if err := o.calls.run(ctx, func() error { return f.open(PinOf(ctx)) }, func() { _ = f.Close() }); err != nil {
		return nil, PathError(op, f.path, err)
	}
	return f, nil
}

func (o *osFS) call(ctx context.Context, op, path string, call func() error) error {
	return PathError(op, path, o.calls.run(ctx, call, nil))
}

// callInDir is call for one that names a directory, or a file in it.
func (o *osFS) callInDir(ctx context.Context, op, path string, call func() error) error {
	return o.call(ctx, op, path, func() error { return PinOf(ctx).around(call) })
}

func (o *osFS) Remove(ctx context.Context, path string) error {
	return o.callInDir(ctx, "remove", path, func() error { return PinOf(ctx).remove(path) })
}

func (o *osFS) Rename(ctx context.Context, oldPath, newPath string) error {
	return o.callInDir(ctx, "rename", oldPath, func() error { return PinOf(ctx).rename(oldPath, newPath) })
}

func (o *osFS) Link(ctx context.Context, oldPath, newPath string) error {
	return o.callInDir(ctx, "link", oldPath, func() error { return os.Link(oldPath, newPath) })
}

func (o *osFS) SyncDir(ctx context.Context, dir string) error {
	return o.callInDir(ctx, "sync", dir, func() error { return syncDir(dir) })
}

func (o *osFS) MkdirAll(ctx context.Context, dir string) error {
	return o.call(ctx, "mkdir", dir, func() error { return PinOf(ctx).mkdirDurably(filepath.Clean(dir)) })
}

func (p Pin) mkdirDurably(dir string) error {
	info, err := os.Stat(dir)
	if err == nil && !info.IsDir() {
		return syscall.ENOTDIR
	}
	parent := filepath.Dir(dir)
	if !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := p.mkdirDurably(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, privateDir); err != nil { // unlike Mkdir, it can lose a race
		return err
	}
	p.setDirOwner(dir)
	return syncDir(parent)
}

func (o *osFS) List(ctx context.Context, dir string) ([]Entry, error) {
	var entries []Entry
	err := o.callInDir(ctx, "list", dir, func() error {
		found, err := os.ReadDir(dir)
		for _, e := range found {
			info, err := os.Stat(filepath.Join(dir, e.Name())) // as Open would see it
			if err != nil {
				info, err = e.Info() // a link may lead nowhere
			}
			switch {
			case errors.Is(err, fs.ErrNotExist): // removed meanwhile
			case err != nil:
				return err
			case info.IsDir():
				entries = append(entries, Entry{Name: e.Name(), IsDir: true})
			default:
				entries = append(entries, Entry{Name: e.Name(), Bytes: info.Size()})
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return entries, nil
}

func (o *osFS) Lock(ctx context.Context, dir string, shared bool) (DirLock, error) {
	var lock DirLock
	take := func() (err error) {
		lock, err = lockDir(dir, shared)
		return err
	}
	if err := o.calls.run(ctx, take, func() { _ = lock.Close() }); err != nil {
		return nil, PathError("lock", dir, err)
	}
	return lock, nil
}

func (o *osFS) FreeBytes(ctx context.Context, dir string) (int64, error) {
	var free int64
	err := o.callInDir(ctx, "measure", dir, func() (err error) {
		free, err = freeBytes(dir)
		return err
	})
	if err != nil {
		return 0, err
	}
	return free, nil
}
