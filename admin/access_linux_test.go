package admin

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

// canConnect tries the socket on a thread that has another user's rights to files.
func canConnect(t *testing.T, dir string, uid, gid int) bool {
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // and never unlocked, so the thread ends with its rights
		_, _ = unix.SetfsgidRetGid(gid)
		_, _ = unix.SetfsuidRetUid(uid)
		conn, err := connect(t.Context(), dir)
		if err == nil {
			err = conn.Close()
		}
		result <- err
	}()
	err := <-result
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		t.Fatal(err)
	}
	return err == nil
}

func TestOnlyWritersOfTheDirectoryConnect(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("acting as other users takes root")
	}
	defer unix.Umask(unix.Umask(0))
	const owner, member, stranger, group, otherGroup = 61001, 61002, 61003, 61010, 61011
	dir := t.TempDir()
	must(t, os.Chmod(filepath.Dir(dir), 0o755))
	must(t, os.Chown(dir, owner, group))
	s := newServed(t, dir, defaultPatience)
	want := func(when string, wanted [3]bool) {
		t.Helper()
		_, err := Dial(t.Context(), dir) // the socket follows the directory at the next connection
		must(t, err)
		got := [3]bool{canConnect(t, dir, owner, otherGroup), canConnect(t, dir, member, group), canConnect(t, dir, stranger, otherGroup)}
		if got != wanted {
			t.Errorf("%s: the owner, a member of the group and a stranger get %v, want %v", when, got, wanted)
		}
	}
	for _, mode := range []fs.FileMode{0o755, 0o777, 0o775, 0o750} {
		must(t, os.Chmod(dir, mode))
		want(mode.String(), [3]bool{true, mode&0o020 != 0, mode&0o002 != 0})
	}

	// A connection made before the socket has followed must not be served.
	must(t, os.Chmod(dir, 0o775))
	want("with the group let in", [3]bool{true, true, false})
	_, err := Dial(t.Context(), dir) // so that the connections before it have been accepted
	must(t, err)
	must(t, os.Chmod(dir, 0o755))
	if _, err := s.client.Status(t.Context()); err == nil {
		t.Error("a connection under the old permissions was served")
	}

	// This list lets the stranger write, which makes the group's bits read as rwx though it may not.
	list := binary.LittleEndian.AppendUint32(nil, 2)
	for _, entry := range [][3]uint32{{0x01, 7}, {0x02, 7, stranger}, {0x04, 5}, {0x10, 7}, {0x20, 5}} {
		list = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(list, entry[0]|entry[1]<<16), entry[2])
	}
	if err := unix.Setxattr(dir, accessListAttribute, list, 0); err != nil {
		t.Log("access control lists are not tested:", err)
		return
	}
	want("with an access control list", [3]bool{true, false, true})
}

func TestALinkedCopyDoesNotReachTheOriginal(t *testing.T) {
	s, copied := newServed(t, t.TempDir(), defaultPatience), t.TempDir()
	must(t, os.Link(filepath.Join(s.dir, socketName), filepath.Join(copied, socketName)))
	if _, err := Dial(t.Context(), copied); !errors.Is(err, ErrNotServed) {
		t.Error(err)
	}
}

func TestATargetThatTheServerSeesDifferentlyIsRefused(t *testing.T) {
	parent := filepath.Join(t.TempDir(), "mount")
	must(t, os.Mkdir(parent, 0o700))
	to, err := newTarget(filepath.Join(parent, "new", "backup"))
	must(t, err)
	must(t, to.check())
	must(t, os.Rename(parent, parent+"-elsewhere"))
	must(t, os.Mkdir(parent, 0o700))
	if to.check() == nil {
		t.Error("another directory at the same path passed")
	}
}
