package local

import (
	"context"
	"errors"
	"math"

	"github.com/sluice/sluice/vfs"
)

// handles are the cache's file, opened for direct I/O and for the page cache. They are nil while it is closed.
type handles struct {
	vfs.File
	cached vfs.CachedFile // nil where the page cache cannot be used
}

// growing is a CachedFile that is still being written. The kernel drops the pages that a write replaces.
type growing struct{ vfs.CachedFile }

func (growing) Size() int64 { return math.MaxInt64 }

func (h handles) read(ctx context.Context, at place) (*vfs.Buffer, error) {
	if h.cached == nil {
		return vfs.ReadRange(ctx, h.File, at.offset, at.bytes)
	}
	buf := vfs.NewBuffer(at.bytes)
	if h.cached.TryRead(buf.Bytes, at.offset) {
		return buf, nil
	}
	buf.Release()
	buf, _, err := vfs.ReadThrough(ctx, growing{h.cached}, at.offset, at.bytes, false)
	return buf, err
}

func (h handles) close() error {
	if h.cached == nil {
		return h.Close()
	}
	return errors.Join(h.Close(), h.cached.Close())
}
