package volume

import (
	"context"
	"errors"

	"github.com/sluice/sluice/sstable"
	"github.com/sluice/sluice/vfs"
)

// TableFile is an sstable.PagedFile. It has a descriptor for direct reads and one for
// the page cache, each open only while it is among the most recently used.
type TableFile struct {
	set    *Set
	volume *Volume
	path   string

	direct, cached descriptor
}

var _ sstable.PagedFile = (*TableFile)(nil)

// TableFile names a table, without any I/O.
func (s *Set) TableFile(v *Volume, num uint64) *TableFile {
	return &TableFile{set: s, volume: v, path: v.Path(num, TableExt)}
}

// Name returns the file's path.
func (t *TableFile) Name() string { return t.path }

// ReadRange reads n bytes at offset from the device, whatever is cached.
func (t *TableFile) ReadRange(ctx context.Context, offset int64, n int) (*vfs.Buffer, error) {
	file, err := t.set.open.acquire(ctx, &t.direct, t.openDirect)
	if err != nil {
		return nil, err
	}
	defer t.set.open.release(&t.direct)
	return vfs.ReadRange(ctx, file.direct, offset, n)
}

func (t *TableFile) openDirect(ctx context.Context) (*openFile, error) {
	file, err := t.volume.note(t.volume.FS.Open(ctx, t.path))
	return &openFile{direct: file}, err
}

// acquireCached fails with errors.ErrUnsupported if the table is not read through the page cache.
func (t *TableFile) acquireCached(ctx context.Context) (vfs.CachedFile, error) {
	if t.set.spareMemory(t.volume) == 0 {
		return nil, errors.ErrUnsupported
	}
	file, err := t.set.open.acquire(ctx, &t.cached, t.openCached)
	if err != nil {
		return nil, err
	}
	return file.cached, nil
}

func (t *TableFile) openCached(ctx context.Context) (*openFile, error) {
	file, err := vfs.OpenCached(ctx, t.volume.FS, t.path)
	if errors.Is(err, errors.ErrUnsupported) {
		t.volume.noPageCache.Store(true)
	}
	return &openFile{cached: file}, err
}

// TryRead implements sstable.PagedFile. It takes no lock: a file that is closed meanwhile just misses.
func (t *TableFile) TryRead(p []byte, offset int64) bool {
	file := t.cached.peek()
	return file != nil && file.cached.TryRead(p, offset)
}

// IsCached implements sstable.PagedFile.
func (t *TableFile) IsCached(offset int64, n int) bool {
	file := t.cached.peek()
	return file != nil && vfs.IsCached(file.cached, offset, n)
}

// ReadCached implements sstable.PagedFile.
func (t *TableFile) ReadCached(ctx context.Context, offset int64, n int, why sstable.Purpose) (*vfs.Buffer, error) {
	file, err := t.acquireCached(ctx)
	if errors.Is(err, errors.ErrUnsupported) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer t.set.open.release(&t.cached)
	buf := readCached(file, offset, n)
	if why == sstable.ForMerge {
		t.set.pages.noteMergeRead(buf != nil)
	}
	return buf, nil
}

func readCached(file vfs.CachedFile, offset int64, n int) *vfs.Buffer {
	if !vfs.IsCached(file, offset, n) { // first, because the buffer may be huge
		return nil
	}
	buf := vfs.NewBuffer(n)
	if !file.TryRead(buf.Bytes, offset) {
		buf.Release()
		return nil
	}
	return buf
}

// Fetch implements sstable.PagedFile.
func (t *TableFile) Fetch(ctx context.Context, offset int64, n int, why sstable.Purpose) (*vfs.Buffer, error) {
	if why == sstable.ForMerge || why == sstable.ForLongScan && !t.FitsPageCache() {
		return t.ReadRange(ctx, offset, n)
	}
	file, err := t.acquireCached(ctx)
	if errors.Is(err, errors.ErrUnsupported) {
		return t.ReadRange(ctx, offset, n)
	} else if err != nil {
		return nil, err
	}
	defer t.set.open.release(&t.cached)
	buf, widened, err := vfs.ReadThrough(ctx, file, offset, n, t.set.pages.mayWiden(t.set.spareMemory(t.volume)))
	t.set.pages.noteWidened(widened)
	return buf, err
}

// Evict implements sstable.PagedFile.
func (t *TableFile) Evict(offset int64, n int) bool {
	file := t.cached.peek()
	if file != nil {
		file.cached.Evict(vfs.Span{Start: offset, End: offset + int64(n)})
	}
	return t.set.spareMemory(t.volume) > 0
}

// FitsPageCache implements sstable.PagedFile.
func (t *TableFile) FitsPageCache() bool { return t.set.fitsPageCache(t.volume) }

// OpBytes implements sstable.PagedFile.
func (t *TableFile) OpBytes() int { return t.volume.Limiter.OpBytes() }

// Close gives up the descriptors.
func (t *TableFile) Close() {
	t.set.open.retire(&t.direct)
	t.set.open.retire(&t.cached)
}

// Remove closes the file and deletes it.
func (t *TableFile) Remove(ctx context.Context) error {
	t.Close()
	return t.volume.FS.Remove(ctx, t.path)
}
