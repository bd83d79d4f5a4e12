package memfs

import (
	"context"
	"io"
	"io/fs"
	"slices"

	"github.com/sluice/sluice/vfs"
)

type memFile struct {
	mem      *FS
	path     string
	writable bool
	mode     vfs.WriteMode
	direct   bool
	node     *node
	closed   bool // under mem.mu
}

// memWrite is a write on its way to the disk.
type memWrite struct {
	node    *node
	sectors []dataChange
}

// changes returns the steps by which the write's first n sectors would land now.
func (w *memWrite) changes(n int) []dataChange {
	changes := w.sectors[:n:n]
	if n > 0 {
		if end := (changes[n-1].at + 1) * vfs.SectorBytes; end > w.node.now.size {
			changes = append(changes, resizeTo(end))
		}
	}
	return changes
}

func (f *memFile) Direct() bool { return f.direct }

func (f *memFile) ReadAlign() int {
	if f.direct {
		return vfs.MinReadAlign
	}
	return vfs.SectorBytes
}

// check refuses a call that a real file would refuse before it reached the disk.
func (f *memFile) check(op Op, isAligned bool) error {
	f.mem.mu.Lock()
	defer f.mem.mu.Unlock()
	var err error
	switch {
	case f.closed:
		err = fs.ErrClosed
	case !isAligned:
		err = vfs.ErrMisaligned
	case op.Offset < 0:
		err = fs.ErrInvalid
	case !f.writable && op.Kind.Mutates() && op.Kind != OpSync:
		err = vfs.ErrNotWritable
	}
	return op.wrap(err)
}

func (f *memFile) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	op := Op{Kind: OpRead, Path: f.path, Offset: off, Bytes: len(p)}
	if err := f.check(op, vfs.Aligned(p, off, f.ReadAlign())); err != nil {
		return 0, err
	}
	n := 0
	err := f.mem.do(ctx, op, func(fault Fault) error {
		n = f.node.now.read(p[:fault.allowedBytes(len(p))], off)
		f.mem.stats.ReadBytes += int64(n)
		return nil
	})
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (f *memFile) WriteAt(ctx context.Context, p []byte, off int64) error {
	op := Op{Kind: OpWrite, Path: f.path, Offset: off, Bytes: len(p)}
	if err := f.check(op, vfs.Aligned(p, off, vfs.SectorBytes)); err != nil {
		return err
	}
	op.write = &memWrite{f.node, sectorChanges(p, off)}
	return f.mem.change(ctx, op, func(fault Fault) error {
		sectors := fault.allowedBytes(op.Bytes) / vfs.SectorBytes
		if err := f.apply(op.write.changes(sectors)...); err != nil {
			return err
		}
		f.mem.stats.WriteBytes += int64(sectors) * vfs.SectorBytes
		if f.mode == vfs.KeepCached {
			f.mem.cachePages(f.node, vfs.Span{Start: off, End: off + int64(sectors)*vfs.SectorBytes})
		}
		if f.mode == vfs.SyncEachWrite && fault.ShortBytes == 0 {
			f.node.sync()
		}
		return nil
	})
}

func (f *memFile) Allocate(ctx context.Context, size int64) error {
	return f.resize(ctx, OpAllocate, size)
}

func (f *memFile) Truncate(ctx context.Context, size int64) error {
	return f.resize(ctx, OpTruncate, size)
}

func (f *memFile) resize(ctx context.Context, kind OpKind, size int64) error {
	op := Op{Kind: kind, Path: f.path, Offset: size}
	if err := f.check(op, true); err != nil {
		return err
	}
	return f.mem.change(ctx, op, func(Fault) error {
		if kind == OpAllocate && size <= f.node.now.size {
			return nil
		}
		return f.apply(resizeTo(size))
	})
}

// apply makes changes visible, if they fit. Only the last may be a resize.
func (f *memFile) apply(changes ...dataChange) error {
	n, m := f.node, f.mem
	if last := len(changes) - 1; last >= 0 && changes[last].resize {
		growth := vfs.AlignUp(changes[last].at, vfs.SectorBytes) - n.now.usedBytes()
		if growth > max(0, m.capacity-m.stats.UsedBytes) {
			return vfs.ErrNoSpace
		}
		m.charge(n, growth)
	}
	for _, c := range changes {
		n.now.apply(c)
	}
	n.unsynced = append(n.unsynced, changes...)
	return nil
}

// charge counts a file's growth, unless a late call has outlived the file.
func (m *FS) charge(n *node, growth int64) {
	if n.links > 0 || n.handles > 0 {
		m.stats.UsedBytes += growth
	}
}

func (f *memFile) Sync(ctx context.Context) error {
	op := Op{Kind: OpSync, Path: f.path}
	if err := f.check(op, true); err != nil {
		return err
	}
	return f.mem.do(ctx, op, func(fault Fault) error {
		if n := f.node; fault.takesEffect() {
			n.sync()
		} else {
			f.mem.charge(n, n.synced.usedBytes()-n.now.usedBytes())
			n.now, n.unsynced = n.synced.clone(), nil
		}
		return nil
	})
}

func (n *node) sync() {
	for _, c := range n.unsynced {
		n.synced.apply(c)
	}
	n.unsynced = slices.Delete(n.unsynced, 0, len(n.unsynced))
}

func (f *memFile) Size(ctx context.Context) (int64, error) {
	op := Op{Kind: OpSize, Path: f.path}
	if err := f.check(op, true); err != nil {
		return 0, err
	}
	var size int64
	err := f.mem.do(ctx, op, func(Fault) error {
		size = f.node.now.size
		return nil
	})
	return size, err
}

// Close works after a crash too, so that the crashed program can be wound up.
func (f *memFile) Close() error {
	f.mem.mu.Lock()
	defer f.mem.mu.Unlock()
	if f.closed {
		return vfs.PathError("close", f.path, fs.ErrClosed)
	}
	f.closed = true
	f.node.handles--
	f.mem.stats.OpenFiles--
	f.mem.reclaim(f.node)
	return nil
}
