//go:build unix

package vfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// dirLock is a flock on the directory itself. It belongs to the open file, not to
// the process, so it also excludes a second user in the same process.
type dirLock struct {
	root *os.Root // names are changed through it, so that no race can reach another directory
	file *os.File
	info fs.FileInfo
	path string // absolute
}

func lockDir(dir string, shared bool) (DirLock, error) {
	path, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir + "/.") // so that a file gives ENOTDIR
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	l := &dirLock{root: root, path: path}
	if err := l.take(shared); err != nil {
		_ = errors.Join(l.file.Close(), root.Close()) // neither was used
		return nil, err
	}
	return l, nil
}

func (l *dirLock) take(shared bool) (err error) {
	if l.file, err = l.root.Open("."); err != nil {
		return err
	}
	if l.info, err = l.file.Stat(); err != nil {
		return err
	}
	how := unix.LOCK_EX
	if shared {
		how = unix.LOCK_SH
	}
	err = retryInterrupted(func() error { return unix.Flock(int(l.file.Fd()), how|unix.LOCK_NB) })
	if errors.Is(err, unix.EWOULDBLOCK) {
		return ErrLocked
	}
	return err
}

// Verify passes over errors other than absence: a process that has given up its
// privileges may no longer be allowed to look.
func (l *dirLock) Verify(name string) error {
	info, err := os.Stat(l.path)
	replaced := err == nil && !os.SameFile(info, l.info)
	if isAbsent(err) || replaced {
		return fmt.Errorf("%s: %w", l.path, ErrDirGone)
	}
	if name == "" {
		return nil
	}
	if _, err := l.root.Lstat(name); isAbsent(err) {
		return fmt.Errorf("%s has lost %s: %w", l.path, name, ErrDirGone)
	}
	return nil
}

func isAbsent(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) }

func (l *dirLock) Close() error {
	// A child between fork and exec shares the open file, and would keep the lock
	// past a plain close. If this fails, the close still releases it.
	_ = unix.Flock(int(l.file.Fd()), unix.LOCK_UN)
	return errors.Join(l.file.Close(), l.root.Close())
}

// names is the calls that os and os.Root have in common.
type names interface {
	OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error)
	Remove(name string) error
	Rename(oldName, newName string) error
}

type paths struct{}

func (paths) OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	return os.OpenFile(name, flag, perm)
}
func (paths) Remove(name string) error             { return os.Remove(name) }
func (paths) Rename(oldName, newName string) error { return os.Rename(oldName, newName) }

// locate returns the way to reach path: through its directory's lock, if the call has one.
func (p Pin) locate(path string) (names, string) {
	if l, ok := p.Lock.(*dirLock); ok {
		return l.root, filepath.Base(path)
	}
	return paths{}, path
}

// withPath restores the whole path in an error of os.Root, which knows only the name.
func withPath(err error, path string) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		pathErr.Path = path
	}
	return err
}

func (p Pin) openFile(path string, create bool, mode WriteMode) (*os.File, error) {
	if !create {
		return os.Open(path) // by path, because a table may be a link that leads out of the directory
	}
	flags := os.O_RDWR | os.O_CREATE | os.O_EXCL
	if mode == SyncEachWrite {
		flags |= dataSyncFlag
	}
	if mode == Reuse {
		flags = os.O_RDWR | os.O_CREATE | unix.O_NOFOLLOW
	}
	dir, name := p.locate(path)
	f, err := dir.OpenFile(name, flags, privateFile)
	if err != nil {
		return nil, withPath(err, path)
	}
	if err := p.setAccess(f, filepath.Dir(path)); err != nil {
		return nil, errors.Join(err, f.Close(), dir.Remove(name))
	}
	return f, nil
}

func (p Pin) remove(path string) error {
	dir, name := p.locate(path)
	return withPath(dir.Remove(name), path)
}

func (p Pin) rename(oldPath, newPath string) error {
	if filepath.Dir(oldPath) != filepath.Dir(newPath) {
		return os.Rename(oldPath, newPath)
	}
	dir, oldName := p.locate(oldPath)
	_, newName := p.locate(newPath)
	err := dir.Rename(oldName, newName)
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		linkErr.Old, linkErr.New = oldPath, newPath
	}
	return err
}
