package vfs

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// dataSyncFlag makes each write durable. Unlike O_SYNC, it lets an overwrite be a
// single device write.
const dataSyncFlag = unix.O_DSYNC

// enableDirect switches to direct I/O if the file system really offers it. Asking
// after the open means that a refusal cannot leave a half-created file behind.
func (f *osFile) enableDirect() bool {
	align := SectorBytes
	var stat unix.Statx_t
	err := unix.Statx(int(f.fd), "", unix.AT_EMPTY_PATH, unix.STATX_DIOALIGN, &stat)
	if err == nil && stat.Mask&unix.STATX_DIOALIGN != 0 {
		align = int(max(stat.Dio_offset_align, stat.Dio_mem_align, MinReadAlign))
		if stat.Dio_offset_align == 0 || align > SectorBytes {
			return false
		}
	} else if cachesAnyway(f.fd) {
		return false
	}
	// Access times would cost journal writes, but only a file's owner may skip them.
	_, err = unix.FcntlInt(f.fd, unix.F_SETFL, unix.O_DIRECT|unix.O_NOATIME)
	if err != nil {
		_, err = unix.FcntlInt(f.fd, unix.F_SETFL, unix.O_DIRECT)
	}
	if err == nil {
		f.readAlign = align
	}
	return err == nil
}

// disableReadahead keeps the kernel from reading what no limiter was asked for.
func (f *osFile) disableReadahead() { f.advise(0, 0, unix.FADV_RANDOM) }

func (f *osFile) advise(off int64, n, advice int) {
	_ = unix.Fadvise(int(f.fd), off, int64(n), advice) // only advice
}

func (f *osFile) read(p []byte, off int64) (n int, err error) {
	err = retryInterrupted(func() (err error) {
		n, err = unix.Pread(int(f.fd), p, off)
		return err
	})
	if f.policy == drainCache {
		f.advise(off, len(p), unix.FADV_DONTNEED)
	}
	return max(n, 0), err
}

func (f *osFile) write(p []byte, off int64) (int, error) {
	n, err := f.file.WriteAt(p, off)
	if err != nil || f.policy == bypassCache || f.policy == useCache {
		return n, err
	}
	// This consumes a write-back error, which Sync would then miss: it must be returned.
	err = retryInterrupted(func() error {
		return unix.SyncFileRange(int(f.fd), off, int64(n), unix.SYNC_FILE_RANGE_WRITE_AND_WAIT)
	})
	if errors.Is(err, errors.ErrUnsupported) {
		err = f.sync()
	}
	if f.policy == drainCache {
		f.advise(off, n, unix.FADV_DONTNEED)
	}
	return n, err
}

func (f *osFile) sync() error {
	err := retryInterrupted(func() error { return unix.Fdatasync(int(f.fd)) })
	if f.policy == bypassCache || f.policy == drainCache { // truncation leaves the last page cached, even with direct I/O
		f.advise(0, 0, unix.FADV_DONTNEED)
	}
	return err
}

func (f *osFile) allocate(size int64) error {
	if size == 0 {
		return nil
	}
	err := retryInterrupted(func() error { return unix.Fallocate(int(f.fd), 0, 0, size) })
	if errors.Is(err, errors.ErrUnsupported) {
		return f.grow(size)
	}
	return os.NewSyscallError("fallocate", err)
}
