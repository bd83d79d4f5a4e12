//go:build unix

package vfs

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

func openFile(path string, create bool, mode WriteMode) (*os.File, error) {
	if !create {
		return os.Open(path)
	}
	flags := os.O_RDWR | os.O_CREATE | os.O_EXCL
	if mode == SyncEachWrite {
		flags |= dataSyncFlag
	}
	return os.OpenFile(path, flags, privateFile)
}

func openDir(dir string) (*os.File, error) { return os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0) }

func rename(oldPath, newPath string) error { return os.Rename(oldPath, newPath) }

func syncDir(dir string) error {
	d, err := openDir(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}

// dirLock is a flock on the directory itself. It belongs to the open file, not to
// the process, so it also excludes a second user in the same process.
type dirLock struct{ dir *os.File }

func lockDir(dir string, shared bool) (io.Closer, error) {
	d, err := openDir(dir)
	if err != nil {
		return nil, err
	}
	how := unix.LOCK_EX
	if shared {
		how = unix.LOCK_SH
	}
	err = retryInterrupted(func() error { return unix.Flock(int(d.Fd()), how|unix.LOCK_NB) })
	if err == nil {
		return dirLock{d}, nil
	}
	_ = d.Close() // it was never used
	if errors.Is(err, unix.EWOULDBLOCK) {
		err = ErrLocked
	}
	return nil, err
}

func (l dirLock) Close() error {
	// A child between fork and exec shares the open file, and would keep the lock
	// past a plain close. If this fails, the close still releases it.
	_ = unix.Flock(int(l.dir.Fd()), unix.LOCK_UN)
	return l.dir.Close()
}

func freeBytes(dir string) (int64, error) {
	var stat unix.Statfs_t
	err := retryInterrupted(func() error { return unix.Statfs(dir, &stat) })
	return int64(stat.Bavail) * int64(stat.Bsize), err
}

func isNoSpace(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }

func retryInterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
