//go:build unix

package admin

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"syscall"
)

func idOf(info fs.FileInfo) fileID {
	stat := info.Sys().(*syscall.Stat_t)
	return fileID{uint64(stat.Dev), stat.Ino} //nolint:unconvert // Dev is narrower on macOS
}

// isStale reports whether err is from a socket that is gone, or whose program is.
func isStale(err error) bool {
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ENOTSOCK) || errors.Is(err, fs.ErrNotExist)
}

// listenWhenReady makes a socket at path, and runs prepare before anyone can connect to it.
// net.Listen leaves no such moment.
func listenWhenReady(path string, prepare func() error) (net.Listener, error) {
	syscall.ForkLock.RLock()
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fd)
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, err
	}
	socket := os.NewFile(uintptr(fd), path)
	defer func() { _ = socket.Close() }() // the listener has a descriptor of its own

	if err := syscall.Bind(fd, &syscall.SockaddrUnix{Name: path}); err != nil {
		return nil, err
	}
	if err := prepare(); err != nil {
		return nil, err
	}
	if err := syscall.Listen(fd, syscall.SOMAXCONN); err != nil {
		return nil, err
	}
	return net.FileListener(socket)
}

// dropWaiting closes the connections that l has yet to accept.
func dropWaiting(l net.Listener) {
	raw, err := l.(*net.UnixListener).SyscallConn()
	if err != nil {
		return // it is closed, and so are they
	}
	_ = raw.Control(func(fd uintptr) { // which fails only then too
		for {
			conn, _, err := syscall.Accept(int(fd)) // the socket does not block
			if err == nil {
				_ = syscall.Close(conn) // it was never used
			} else if !errors.Is(err, syscall.EINTR) && !errors.Is(err, syscall.ECONNABORTED) {
				return
			}
		}
	})
}

// access says who may write a directory. Connecting to a socket takes the same permission.
type access struct {
	known        bool
	owner, group int
	writers      fs.FileMode // the write bits
	list         string      // the access control list, if there is one
}

func accessOf(dir *os.Root) (access, error) {
	opened, err := dir.Open(".")
	if err != nil {
		return access{}, err
	}
	defer func() { _ = opened.Close() }() // it is only read
	info, err := opened.Stat()
	if err != nil {
		return access{}, err
	}
	list, err := accessList(opened)
	stat := info.Sys().(*syscall.Stat_t)
	return access{true, int(stat.Uid), int(stat.Gid), info.Mode() & 0o222, list}, err
}

// includes reports whether a is sure to let in everyone that old did.
func (a access) includes(old access) bool {
	sameUsers := a.owner == old.owner && a.group == old.group && a.list == old.list
	return sameUsers && old.writers&^a.writers == 0
}

// grant lets the writers of dir, and nobody else, connect to its socket.
func (a access) grant(dir *os.Root) error {
	const ownerOnly = 0o600
	if err := dir.Chmod(socketName, ownerOnly); err != nil {
		return err
	}
	_ = dir.Lchown(socketName, a.owner, -1) // only root may; otherwise this user, who wrote the directory, keeps it
	if err := dir.Lchown(socketName, -1, a.group); err != nil {
		return nil // the other bits would speak of the wrong group
	}
	if err := setAccessList(dir, a.list); err != nil {
		return nil // without the list, they would let in too many
	}
	return dir.Chmod(socketName, ownerOnly|a.writers)
}
