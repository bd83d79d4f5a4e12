package vfs

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/sluice/sluice/internal/wire"
)

const (
	// MaxWholeFileBytes bounds every file that is read or written whole. It is room for
	// the manifest of half a million tables.
	MaxWholeFileBytes = 1 << 30

	// maxUnverifiedBytes is the most memory that a damaged file can cost ReadSealed.
	maxUnverifiedBytes = 8 << 20
)

// ReadSealed is ReadFile for a file that ends in the checksum of wire.Seal, unsalted.
// A large file is read twice, so that it gets memory only once its checksum has matched.
func ReadSealed(ctx context.Context, fs FS, path string) ([]byte, error) {
	return readWhole(ctx, fs, path, func(f File, size int64) error {
		if size <= maxUnverifiedBytes {
			return nil // the caller checks it
		}
		return verifySeal(ctx, f, path, size)
	})
}

// ReadFile returns the whole of a file, in memory that is the caller's own. One of
// more than MaxWholeFileBytes is damaged.
func ReadFile(ctx context.Context, fs FS, path string) ([]byte, error) {
	return readWhole(ctx, fs, path, func(File, int64) error { return nil })
}

func readWhole(ctx context.Context, fs FS, path string, admit func(f File, size int64) error) (_ []byte, err error) {
	f, err := fs.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	size, err := f.Size(ctx)
	if err != nil {
		return nil, err
	}
	if size > MaxWholeFileBytes {
		return nil, &wire.Damage{File: path, Offset: MaxWholeFileBytes, Detail: fmt.Sprintf("the file has %d bytes, more than Sluice ever writes there", size)}
	}
	if err := admit(f, size); err != nil {
		return nil, err
	}
	b, err := ReadRange(ctx, f, 0, int(size))
	if err != nil {
		return nil, PathError("read", path, err)
	}
	if size > maxPooledBytes {
		return b.Bytes, nil
	}
	defer b.Release()
	return append([]byte{}, b.Bytes...), nil
}

func verifySeal(ctx context.Context, f File, path string, size int64) error {
	sum, end := xxhash.New(), size-wire.ChecksumBytes
	for off := int64(0); off < end; off += maxPooledBytes {
		piece, err := ReadRange(ctx, f, off, int(min(maxPooledBytes, end-off)))
		if err != nil {
			return PathError("read", path, err)
		}
		_, _ = sum.Write(piece.Bytes) // it cannot fail
		piece.Release()
	}
	seal, err := ReadRange(ctx, f, end, wire.ChecksumBytes)
	if err != nil {
		return PathError("read", path, err)
	}
	defer seal.Release()
	if binary.LittleEndian.Uint64(seal.Bytes) != sum.Sum64() {
		return &wire.Damage{File: path, Detail: "checksum mismatch"}
	}
	return nil
}
