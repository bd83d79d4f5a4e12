package admin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
)

const (
	socketName = "admin.sock"
	// maxSocketPath fits in a socket's address on every system. macOS has the least room, 104 bytes.
	maxSocketPath = 100
)

// listener is the socket of a store. It holds the directory open, so that if the
// directory is renamed, it does not touch whatever takes its place.
type listener struct {
	net.Listener
	dir    *os.Root
	dirID  fileID
	socket fs.FileInfo
	access access // the directory's, when it was last copied to the socket
	close  func() error
}

// listen makes the socket in dir, in place of one that no program serves.
func listen(ctx context.Context, dir string) (_ *listener, err error) {
	if _, err := Dial(ctx, dir); err == nil {
		return nil, fmt.Errorf("%s is being served already", dir)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = root.Close() // err says more
		}
	}()
	dirInfo, err := root.Stat(".")
	if err != nil {
		return nil, err
	}
	if err := root.Remove(socketName); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}

	l := &listener{dir: root, dirID: idOf(dirInfo)}
	l.close = sync.OnceValue(l.remove)
	err = withSocketPath(dir, func(path string) (err error) {
		l.Listener, err = listenWhenReady(path, func() (err error) {
			if l.socket, err = root.Lstat(socketName); err != nil {
				return err
			}
			_, err = l.followDirectory()
			return err
		})
		return err
	})
	if err != nil {
		_ = root.Remove(socketName) // err says more
		return nil, fmt.Errorf("listen in %s: %w", dir, err)
	}
	return l, nil
}

// Accept turns away the clients that connected under permissions that the directory no longer has.
func (l *listener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if narrowed, err := l.followDirectory(); err == nil && !narrowed {
			return conn, nil
		}
		dropWaiting(l.Listener) // before this one hears, and tries again
		_ = conn.Close()        // it was never used
	}
}

// followDirectory gives the socket the directory's permissions. It reports whether that may have shut anyone out.
func (l *listener) followDirectory() (narrowed bool, err error) {
	now, err := accessOf(l.dir)
	if err != nil || now == l.access {
		return false, err
	}
	if err := now.grant(l.dir); err != nil {
		return false, err
	}
	narrowed = !now.includes(l.access)
	l.access = now
	return narrowed, nil
}

func (l *listener) Close() error { return l.close() }

// remove leaves a socket that is not this one: the store may have been reopened and served again.
func (l *listener) remove() error {
	if present, err := l.dir.Lstat(socketName); err == nil && os.SameFile(present, l.socket) {
		_ = l.dir.Remove(socketName) // a socket that stays hinders nothing
	}
	return errors.Join(l.Listener.Close(), l.dir.Close())
}

func connect(ctx context.Context, dir string) (conn net.Conn, err error) {
	err = withSocketPath(dir, func(path string) (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", path)
		return err
	})
	return conn, err
}

// withSocketPath gives use a path to the socket in dir that is short enough for a socket's address.
func withSocketPath(dir string, use func(path string) error) error {
	if path := filepath.Join(dir, socketName); len(path) <= maxSocketPath {
		return use(path)
	}
	opened, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer func() { _ = opened.Close() }() // it is only read
	byDescriptor := fmt.Sprintf("/proc/self/fd/%d", opened.Fd())
	if _, err := os.Stat(byDescriptor); err == nil {
		return use(filepath.Join(byDescriptor, socketName))
	}
	return withLinkTo(dir, use)
}

// withLinkTo is withSocketPath for systems without /proc.
func withLinkTo(dir string, use func(path string) error) error {
	temp, err := os.MkdirTemp("", "sluice")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(temp) }() // it holds only the link
	link := filepath.Join(temp, "d")
	if err := os.Symlink(dir, link); err != nil {
		return err
	}
	return use(filepath.Join(link, socketName))
}
