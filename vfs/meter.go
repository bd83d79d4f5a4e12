package vfs

import (
	"context"
	"sync/atomic"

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

// meteredFS passes every call that reaches the device through a meter. Open, List,
// Lock, FreeBytes and Size are free: the kernel answers them from its caches.
type meteredFS struct {
	FS
	meter meter
}

func (m meteredFS) Create(ctx context.Context, path string, mode WriteMode) (File, error) {
	var f File
	err := m.meter.metadata(ctx, createCost, func() (err error) {
		f, err = m.FS.Create(ctx, path, mode)
		return err
	})
	if err != nil {
		if f != nil { // ctx ended after the file was made
			_ = f.Close()
		}
		return nil, err
	}
	return &meteredFile{File: f, meter: m.meter, mode: mode}, nil
}

func (m meteredFS) Open(ctx context.Context, path string) (File, error) {
	f, err := m.FS.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	return &meteredFile{File: f, meter: m.meter}, nil
}

func (m meteredFS) Remove(ctx context.Context, path string) error {
	return m.meter.metadata(ctx, removeCost, func() error { return m.FS.Remove(ctx, path) })
}

func (m meteredFS) Rename(ctx context.Context, oldPath, newPath string) error {
	return m.meter.metadata(ctx, nameCost, func() error { return m.FS.Rename(ctx, oldPath, newPath) })
}

func (m meteredFS) Link(ctx context.Context, oldPath, newPath string) error {
	return m.meter.metadata(ctx, nameCost, func() error { return m.FS.Link(ctx, oldPath, newPath) })
}

func (m meteredFS) MkdirAll(ctx context.Context, dir string) error {
	return m.meter.metadata(ctx, mkdirCost, func() error { return m.FS.MkdirAll(ctx, dir) })
}

func (m meteredFS) SyncDir(ctx context.Context, dir string) error {
	return m.meter.metadata(ctx, syncDirCost, func() error { return m.FS.SyncDir(ctx, dir) })
}

type meteredFile struct {
	File
	meter   meter
	mode    WriteMode
	written atomic.Int64 // roughly where the written part of a SyncEachWrite file ends
}

func (f *meteredFile) Allocate(ctx context.Context, size int64) error {
	return f.meter.metadata(ctx, allocateCost, func() error { return f.File.Allocate(ctx, size) })
}

func (f *meteredFile) Truncate(ctx context.Context, size int64) error {
	f.written.Store(min(size, f.written.Load()))
	return f.meter.metadata(ctx, truncateCost, func() error { return f.File.Truncate(ctx, size) })
}

func (f *meteredFile) Sync(ctx context.Context) error {
	return f.meter.metadata(ctx, syncCost, func() error { return f.File.Sync(ctx) })
}

func (f *meteredFile) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return f.transfer(ctx, transfer{f.File, p, off, false})
}

func (f *meteredFile) WriteAt(ctx context.Context, p []byte, off int64) error {
	if _, err := f.transfer(ctx, transfer{f.File, p, off, true}); err != nil {
		return err
	}
	// Unlike an overwrite, a durable write to new blocks also commits the journal.
	if end := off + int64(len(p)); f.mode == SyncEachWrite && end > f.written.Load() {
		f.written.Store(end)
		return f.meter.metadata(ctx, syncCost, func() error { return nil })
	}
	return nil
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
