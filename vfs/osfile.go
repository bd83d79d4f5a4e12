package vfs

import (
	"context"
	"io"
	"io/fs"
	"os"
	"sync/atomic"
)

// closedBit marks a closed file in its count of users.
const closedBit = 1 << 62

type osFile struct {
	fs       *osFS
	path     string
	writable bool
	mode     WriteMode

	file      *os.File
	fd        uintptr
	policy    cachePolicy
	readAlign int

	users atomic.Int64 // calls using the descriptor, abandoned ones included, plus closedBit
}

func (f *osFile) open(pin Pin) error {
	err := pin.around(func() (err error) {
		f.file, err = pin.openFile(f.path, f.writable, f.mode)
		return err
	})
	if err != nil {
		_ = f.file.Close() // if it was opened, it was never used
		return err
	}
	f.fd, f.policy, f.readAlign = f.file.Fd(), f.fs.policy, SectorBytes
	if f.policy == bypassCache && !f.enableDirect() {
		f.policy = drainCache
	}
	if f.policy == bypassCache && f.mode == KeepCached && f.usePageCache() {
		f.policy = fillCache
	}
	if f.policy == drainCache {
		f.disableReadahead()
	}
	if f.Direct() {
		f.fs.aio.retain()
	}
	return nil
}

func (f *osFile) ReadAlign() int { return f.readAlign }
func (f *osFile) Direct() bool   { return f.policy == bypassCache }

func (f *osFile) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	if !Aligned(p, off, f.readAlign) {
		return 0, PathError("read", f.path, ErrMisaligned)
	}
	total := 0
	for total < len(p) {
		n, err := f.fs.reads.run(ctx, f, p[total:], off+int64(total), false)
		if err != nil {
			return total, PathError("read", f.path, err)
		}
		total += n
		if n == 0 || n%f.readAlign != 0 { // only the end of the file cuts a unit short
			return total, io.EOF
		}
	}
	return total, nil
}

func (f *osFile) WriteAt(ctx context.Context, p []byte, off int64) error {
	if !f.writable {
		return PathError("write", f.path, ErrNotWritable)
	}
	if !Aligned(p, off, SectorBytes) {
		return PathError("write", f.path, ErrMisaligned)
	}
	for len(p) > 0 { // writing the rest of a short write reveals its cause
		n, err := f.fs.writes.run(ctx, f, p, off, true)
		if err == nil && n == 0 {
			err = io.ErrShortWrite
		}
		if err != nil {
			return PathError("write", f.path, err)
		}
		p, off = p[n:], off+int64(n)
	}
	return nil
}

func (f *osFile) Allocate(ctx context.Context, size int64) error {
	return f.change(ctx, "allocate", func() error { return f.allocate(size) })
}

// grow stands in for allocation where a file system cannot reserve space.
func (f *osFile) grow(size int64) error {
	info, err := f.file.Stat()
	if err != nil || info.Size() >= size {
		return err
	}
	return f.file.Truncate(size)
}

func (f *osFile) Truncate(ctx context.Context, size int64) error {
	return f.change(ctx, "truncate", func() error { return f.file.Truncate(size) })
}

func (f *osFile) Sync(ctx context.Context) error { return f.call(ctx, "sync", f.sync) }

func (f *osFile) Size(ctx context.Context) (int64, error) {
	var info fs.FileInfo
	err := f.call(ctx, "stat", func() (err error) {
		info, err = f.file.Stat()
		return err
	})
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (f *osFile) change(ctx context.Context, op string, call func() error) error {
	if !f.writable {
		return PathError(op, f.path, ErrNotWritable)
	}
	return f.call(ctx, op, call)
}

func (f *osFile) call(ctx context.Context, op string, call func() error) error {
	return f.fs.call(ctx, op, f.path, func() error {
		if !f.acquire() {
			return fs.ErrClosed
		}
		defer f.release()
		return call()
	})
}

// acquire keeps the descriptor open until release, unless the file is closed.
func (f *osFile) acquire() bool {
	for {
		users := f.users.Load()
		if users&closedBit != 0 {
			return false
		}
		if f.users.CompareAndSwap(users, users+1) {
			return true
		}
	}
}

func (f *osFile) release() {
	if f.users.Add(-1) == closedBit {
		go func() { _ = f.destroy() }() // Close has returned: nobody is left to tell
	}
}

func (f *osFile) Close() error {
	switch users := f.users.Or(closedBit); {
	case users&closedBit != 0:
		return PathError("close", f.path, fs.ErrClosed)
	case users > 0:
		return nil
	}
	return PathError("close", f.path, f.destroy())
}

func (f *osFile) destroy() error {
	if f.Direct() {
		f.fs.aio.release()
	}
	return f.fs.closer.close(f.file)
}
