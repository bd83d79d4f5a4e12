package vfs

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Meter decides how a request pays for its turn at the device.
type Meter interface {
	// RequestBytes returns the size of a full request.
	RequestBytes() int
	// Transfer runs a read or write of at most that.
	Transfer(ctx context.Context, t Transfer) (int, error)
	// Load runs a read into the page cache, whose Fetch is not empty.
	Load(ctx context.Context, f CachedFile, l Load) (Span, error)
	// Metadata runs any other call.
	Metadata(ctx context.Context, c Cost, call func() error) error
}

// Transfer is a read or write. It is a value rather than a closure, so that passing it allocates nothing.
type Transfer struct {
	File   File
	Bytes  []byte
	Offset int64
	Write  bool
}

// Run moves the bytes.
func (t Transfer) Run(ctx context.Context) (int, error) {
	if t.Write {
		return len(t.Bytes), t.File.WriteAt(ctx, t.Bytes, t.Offset)
	}
	return t.File.ReadAt(ctx, t.Bytes, t.Offset)
}

// Metered passes every call that reaches the device through m. Open, List,
// Lock, FreeBytes and Size are free: the kernel answers them from its caches.
func Metered(fs FS, m Meter) FS { return meteredFS{fs, m} }

type meteredFS struct {
	FS
	meter Meter
}

func (m meteredFS) Create(ctx context.Context, path string, mode WriteMode) (File, error) {
	var f File
	err := m.meter.Metadata(ctx, createCost, func() (err error) {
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
	return m.meter.Metadata(ctx, removeCost, func() error { return m.FS.Remove(ctx, path) })
}

func (m meteredFS) Rename(ctx context.Context, oldPath, newPath string) error {
	return m.meter.Metadata(ctx, nameCost, func() error { return m.FS.Rename(ctx, oldPath, newPath) })
}

func (m meteredFS) Link(ctx context.Context, oldPath, newPath string) error {
	return m.meter.Metadata(ctx, nameCost, func() error { return m.FS.Link(ctx, oldPath, newPath) })
}

func (m meteredFS) MkdirAll(ctx context.Context, dir string) error {
	return m.meter.Metadata(ctx, mkdirCost, func() error { return m.FS.MkdirAll(ctx, dir) })
}

func (m meteredFS) SyncDir(ctx context.Context, dir string) error {
	return m.meter.Metadata(ctx, syncDirCost, func() error { return m.FS.SyncDir(ctx, dir) })
}

type meteredFile struct {
	File
	meter   Meter
	mode    WriteMode
	written atomic.Int64 // roughly where the written part of a SyncEachWrite file ends
}

func (f *meteredFile) Allocate(ctx context.Context, size int64) error {
	return f.meter.Metadata(ctx, allocateCost, func() error { return f.File.Allocate(ctx, size) })
}

func (f *meteredFile) Truncate(ctx context.Context, size int64) error {
	f.written.Store(min(size, f.written.Load()))
	return f.meter.Metadata(ctx, truncateCost, func() error { return f.File.Truncate(ctx, size) })
}

func (f *meteredFile) Sync(ctx context.Context) error {
	return f.meter.Metadata(ctx, syncCost, func() error { return f.File.Sync(ctx) })
}

func (f *meteredFile) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return f.transfer(ctx, Transfer{f.File, p, off, false})
}

func (f *meteredFile) WriteAt(ctx context.Context, p []byte, off int64) error {
	if _, err := f.transfer(ctx, Transfer{f.File, p, off, true}); err != nil {
		return err
	}
	// Unlike an overwrite, a durable write to new blocks also commits the journal.
	if end := off + int64(len(p)); f.mode == SyncEachWrite && end > f.written.Load() {
		f.written.Store(end)
		return f.meter.Metadata(ctx, syncCost, func() error { return nil })
	}
	return nil
}

func (f *meteredFile) transfer(ctx context.Context, t Transfer) (int, error) {
	if len(t.Bytes) == 0 {
		return t.Run(ctx)
	}
	if len(t.Bytes) > smallestRequestBytes { // most are not, and need not ask the meter
		if size := f.meter.RequestBytes(); len(t.Bytes) > size {
			return f.split(ctx, t, size)
		}
	}
	return f.meter.Transfer(ctx, t)
}

// split runs a large transfer in pieces. It starts none after one has failed, but
// waits for all it started, because they use the caller's memory.
func (f *meteredFile) split(ctx context.Context, whole Transfer, size int) (int, error) {
	type result struct {
		n   int
		err error
	}
	results := make([]result, (len(whole.Bytes)+size-1)/size)
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(requestsInFlight)
	for i := 0; i < len(results) && failed.Err() == nil; i++ {
		piece, start := whole, i*size
		piece.Bytes, piece.Offset = whole.Bytes[start:min(start+size, len(whole.Bytes))], whole.Offset+int64(start)
		group.Go(func() error {
			results[i].n, results[i].err = f.meter.Transfer(ctx, piece)
			return results[i].err
		})
	}
	if group.Wait() != nil && ctx.Err() != nil {
		return 0, ctx.Err() // whatever else failed, a piece may have been abandoned
	}
	total := 0
	for _, r := range results {
		total += r.n
		if r.err != nil {
			return total, r.err
		}
	}
	return total, nil
}
