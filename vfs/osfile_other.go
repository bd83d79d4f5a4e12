//go:build !linux

package vfs

import (
	"errors"
	"io"
)

const (
	// dataSyncFlag is unused here: macOS's O_DSYNC stops at the drive's cache, so
	// write syncs instead.
	dataSyncFlag = 0

	// writeBackBytes bounds the dirty pages of a file that goes through the cache.
	writeBackBytes = 8 << 20
)

// aioQueue takes no request: they all run as blocking calls.
type aioQueue struct{}

func (*aioQueue) retain()              {}
func (*aioQueue) release()             {}
func (*aioQueue) submit(*request) bool { return false }

func (f *osFile) disableReadahead() {}

func (f *osFile) read(p []byte, off int64) (int, error) {
	n, err := f.file.ReadAt(p, off)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}

func (f *osFile) write(p []byte, off int64) (int, error) {
	n, err := f.file.WriteAt(p, off)
	writeBack := f.policy == drainCache && off/writeBackBytes != (off+int64(n))/writeBackBytes
	if err == nil && (f.mode == SyncEachWrite || writeBack) {
		err = f.sync()
	}
	return n, err
}

func (f *osFile) sync() error {
	if !f.writable { // Windows refuses to flush such a handle
		return nil
	}
	return f.file.Sync()
}

func (f *osFile) allocate(size int64) error { return f.grow(size) }
