package vfs

import (
	"context"
	"io"

	"golang.org/x/sync/errgroup"
)

// meter is what Limit and Emulate differ in: how a request pays for its turn.
type meter interface {
	// transfer runs a read or write of at most MaxRequestBytes.
	transfer(ctx context.Context, t transfer) (int, error)
	// metadata runs any other call.
	metadata(ctx context.Context, c cost, call func() error) error
}

// transfer is a value rather than a closure, so that passing it allocates nothing.
type transfer struct {
	file  File
	p     []byte
	off   int64
	write bool
}

func (t transfer) run(ctx context.Context) (int, error) {
	if t.write {
		return len(t.p), t.file.WriteAt(ctx, t.p, t.off)
	}
	return t.file.ReadAt(ctx, t.p, t.off)
}

// meteredFS passes every call through a meter.
type meteredFS struct {
	fs    FS
	meter meter
}

func (m meteredFS) Create(ctx context.Context, path string, mode WriteMode) (File, error) {
	return m.open(ctx, OpCreate, func() (File, error) { return m.fs.Create(ctx, path, mode) })
}

func (m meteredFS) Open(ctx context.Context, path string) (File, error) {
	return m.open(ctx, OpOpen, func() (File, error) { return m.fs.Open(ctx, path) })
}

func (m meteredFS) open(ctx context.Context, kind OpKind, open func() (File, error)) (File, error) {
	f, err := meteredValue(ctx, m.meter, kind, open)
	if err != nil {
		if f != nil { // ctx ended after the file was opened
			_ = f.Close()
		}
		return nil, err
	}
	return &meteredFile{f, m.meter}, nil
}

func (m meteredFS) Remove(ctx context.Context, path string) error {
	return metered(ctx, m.meter, OpRemove, func() error { return m.fs.Remove(ctx, path) })
}

func (m meteredFS) Rename(ctx context.Context, oldPath, newPath string) error {
	return metered(ctx, m.meter, OpRename, func() error { return m.fs.Rename(ctx, oldPath, newPath) })
}

func (m meteredFS) Link(ctx context.Context, oldPath, newPath string) error {
	return metered(ctx, m.meter, OpLink, func() error { return m.fs.Link(ctx, oldPath, newPath) })
}

func (m meteredFS) MkdirAll(ctx context.Context, dir string) error {
	return metered(ctx, m.meter, OpMkdir, func() error { return m.fs.MkdirAll(ctx, dir) })
}

func (m meteredFS) SyncDir(ctx context.Context, dir string) error {
	return metered(ctx, m.meter, OpSyncDir, func() error { return m.fs.SyncDir(ctx, dir) })
}

func (m meteredFS) List(ctx context.Context, dir string) ([]Entry, error) {
	return meteredValue(ctx, m.meter, OpList, func() ([]Entry, error) { return m.fs.List(ctx, dir) })
}

// Lock, FreeBytes and a file's Size are answered from the kernel's memory.

func (m meteredFS) Lock(ctx context.Context, dir string, shared bool) (io.Closer, error) {
	return m.fs.Lock(ctx, dir, shared)
}

func (m meteredFS) FreeBytes(ctx context.Context, dir string) (int64, error) {
	return m.fs.FreeBytes(ctx, dir)
}

func metered(ctx context.Context, m meter, kind OpKind, call func() error) error {
	if costs[kind] == (cost{}) {
		return call()
	}
	return m.metadata(ctx, costs[kind], call)
}

func meteredValue[T any](ctx context.Context, m meter, kind OpKind, call func() (T, error)) (value T, err error) {
	err = metered(ctx, m, kind, func() (err error) {
		value, err = call()
		return err
	})
	return value, err
}

type meteredFile struct {
	File
	meter meter
}

func (f *meteredFile) Allocate(ctx context.Context, size int64) error {
	return metered(ctx, f.meter, OpAllocate, func() error { return f.File.Allocate(ctx, size) })
}

func (f *meteredFile) Truncate(ctx context.Context, size int64) error {
	return metered(ctx, f.meter, OpTruncate, func() error { return f.File.Truncate(ctx, size) })
}

func (f *meteredFile) Sync(ctx context.Context) error {
	return metered(ctx, f.meter, OpSync, func() error { return f.File.Sync(ctx) })
}

func (f *meteredFile) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return f.transfer(ctx, transfer{f.File, p, off, false})
}

func (f *meteredFile) WriteAt(ctx context.Context, p []byte, off int64) error {
	_, err := f.transfer(ctx, transfer{f.File, p, off, true})
	return err
}

func (f *meteredFile) transfer(ctx context.Context, t transfer) (int, error) {
	switch {
	case len(t.p) == 0:
		return t.run(ctx)
	case len(t.p) <= MaxRequestBytes:
		return f.meter.transfer(ctx, t)
	}
	return f.split(ctx, t)
}

// split runs a large transfer in pieces. It starts none after one has failed, but
// waits for all it started, because they use the caller's memory.
func (f *meteredFile) split(ctx context.Context, whole transfer) (int, error) {
	type result struct {
		n   int
		err error
	}
	results := make([]result, (len(whole.p)+MaxRequestBytes-1)/MaxRequestBytes)
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(requestsInFlight)
	for i := 0; i < len(results) && failed.Err() == nil; i++ {
		piece, start := whole, i*MaxRequestBytes
		piece.p, piece.off = whole.p[start:min(start+MaxRequestBytes, len(whole.p))], whole.off+int64(start)
		group.Go(func() error {
			results[i].n, results[i].err = f.meter.transfer(ctx, piece)
			return results[i].err
		})
	}
	if group.Wait() != nil && ctx.Err() != nil {
		return 0, ctx.Err() // whatever else failed, a piece may have been abandoned
	}
	total := 0
	for _, r := range results {
		if total += r.n; r.err != nil {
			return total, r.err
		}
	}
	return total, nil
}
