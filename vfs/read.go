package vfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
)

// ReadRange reads exactly n bytes at off, neither of which need be aligned, or
// fails with io.ErrUnexpectedEOF. It makes one ReadAt, widened to f's ReadAlign:
// a range of MaxRequestBytes is one operation only if off is aligned.
func ReadRange(ctx context.Context, f File, off int64, n int) (*Buffer, error) {
	if off < 0 || n < 0 || off > math.MaxInt64-SectorBytes-int64(n) {
		return nil, fmt.Errorf("no file has %d bytes at offset %d: %w", n, off, io.ErrUnexpectedEOF)
	}
	if n == 0 {
		return NewBuffer(0), nil
	}
	if n > maxPooledBytes { // a damaged length must not cause a huge allocation
		size, err := f.Size(ctx)
		if err != nil {
			return nil, err
		}
		if off+int64(n) > size {
			return nil, io.ErrUnexpectedEOF
		}
	}
	align := f.ReadAlign()
	skip := int(off % int64(align))
	b := NewBuffer(AlignUp(skip+n, align))
	got, err := f.ReadAt(ctx, b.Bytes, off-int64(skip))
	if err == nil || errors.Is(err, io.EOF) {
		if got >= skip+n {
			b.Bytes = b.Bytes[skip : skip+n]
			return b, nil
		}
		err = io.ErrUnexpectedEOF
	}
	releaseUnlessAbandoned(ctx, b)
	return nil, err
}

// releaseUnlessAbandoned releases b unless the device may still be using it.
func releaseUnlessAbandoned(ctx context.Context, b *Buffer) {
	if ctx.Err() == nil {
		b.Release()
	}
}
