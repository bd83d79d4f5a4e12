package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

const (
	readWrite = windows.GENERIC_READ | windows.GENERIC_WRITE
	// shareAll lets an open file be renamed and removed, as on Unix.
	shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
)

func createFile(path string, access, share, disposition uint32) (*os.File, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	handle, err := windows.CreateFile(name, access, share, nil, disposition, windows.FILE_ATTRIBUTE_NORMAL, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(handle), path), nil
}

func (Pin) openFile(path string, create bool, mode WriteMode) (*os.File, error) {
	if mode == Reuse {
		return createFile(path, readWrite, shareAll, windows.OPEN_ALWAYS)
	}
	if create {
		return createFile(path, readWrite, shareAll, windows.CREATE_NEW)
	}
	return createFile(path, windows.GENERIC_READ, shareAll, windows.OPEN_EXISTING)
}

// A new file or directory inherits its access from its parent.
func (Pin) setDirOwner(string) {}

func (Pin) remove(path string) error { return os.Remove(path) }

func (Pin) rename(oldPath, newPath string) error {
	from, fromErr := windows.UTF16PtrFromString(oldPath)
	to, toErr := windows.UTF16PtrFromString(newPath)
	if err := errors.Join(fromErr, toErr); err != nil {
		return err
	}
	return windows.MoveFileEx(from, to, windows.MOVEFILE_REPLACE_EXISTING|windows.MOVEFILE_WRITE_THROUGH)
}

// syncDir only checks that dir exists. NTFS logs changes of names in order, and
// commits that log when a file is flushed or a rename is written through.
func syncDir(dir string) error {
	_, err := os.Stat(dir)
	return err
}

// lockDir holds the lock file open in a mode that others cannot share. A reader
// may not create that file, so it locks nothing where no writer has ever been.
func lockDir(dir string, shared bool) (DirLock, error) {
	access, share, disposition := uint32(readWrite), uint32(0), uint32(windows.OPEN_ALWAYS)
	if shared {
		access, share, disposition = windows.GENERIC_READ, windows.FILE_SHARE_READ, windows.OPEN_EXISTING
	}
	f, err := createFile(filepath.Join(dir, LockName), access, share, disposition)
	switch {
	case errors.Is(err, windows.ERROR_SHARING_VIOLATION):
		return nil, ErrLocked
	case shared && errors.Is(err, fs.ErrNotExist):
		_, err = os.Stat(dir)
		return dirLock{io.NopCloser(nil)}, err
	}
	return dirLock{f}, err
}

type dirLock struct{ io.Closer }

// Verify has nothing to check: while the lock file is open, its directory cannot be removed or renamed.
func (dirLock) Verify(string) error { return nil }

func freeBytes(dir string) (int64, error) {
	name, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return 0, err
	}
	var free uint64
	err = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	return int64(free), err
}

func isNoSpace(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL) ||
		errors.Is(err, windows.ERROR_DISK_QUOTA_EXCEEDED)
}
