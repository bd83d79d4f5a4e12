package admin

import (
	"errors"
	"io/fs"
	"net"
	"os"

	"golang.org/x/sys/windows"
)

func idOf(fs.FileInfo) fileID { return fileID{} }

// isStale reports whether err is from a socket that is gone, or whose program is.
func isStale(err error) bool {
	return errors.Is(err, windows.WSAECONNREFUSED) || errors.Is(err, fs.ErrNotExist)
}

func listenWhenReady(path string, prepare func() error) (net.Listener, error) {
	l, err := net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	if err != nil {
		return nil, err
	}
	l.SetUnlinkOnClose(false)
	if err := prepare(); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// access is empty, since on Windows a socket inherits the permissions of its directory.
type access struct{}

func accessOf(*os.Root) (access, error) { return access{}, nil }
func (access) includes(access) bool     { return true }
func (access) grant(*os.Root) error     { return nil }

// dropWaiting is never needed, since access never narrows.
func dropWaiting(net.Listener) {}
