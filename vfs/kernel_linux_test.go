package vfs

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestFreeSpaceIsCountedInFragments(t *testing.T) {
	virtiofs := &unix.Statfs_t{Bavail: 10, Bsize: 1 << 20, Frsize: 4096}
	if got := availableBytes(virtiofs); got != 40960 {
		t.Fatalf("%d bytes are free", got)
	}
}

func TestInterruptedRequestIsMadeAgain(t *testing.T) {
	o := newOS(bypassCache)
	f, err := o.Create(t.Context(), filepath.Join(t.TempDir(), "f"), SyncLater)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = f.Close() }() // nothing in it is needed
	for _, write := range []bool{true, false} {
		r := &request{done: make(chan struct{}, 1), file: f.(*osFile), p: NewBuffer(SectorBytes).Bytes, write: write}
		r.file.acquire()
		r.completeAsync(-int64(unix.EINTR))
		if <-r.done; r.n != SectorBytes || r.err != nil {
			t.Fatalf("write %v: moved %d bytes, %v", write, r.n, r.err)
		}
	}
}

func TestMemoryFileSystemIsNotDirect(t *testing.T) {
	var stat unix.Statfs_t
	if unix.Statfs("/dev/shm", &stat) != nil || stat.Type != unix.TMPFS_MAGIC {
		t.Skip("needs tmpfs")
	}
	dir, err := os.MkdirTemp("/dev/shm", "sluice")
	if err != nil {
		t.Skip(err)
	}
	defer func() { _ = os.RemoveAll(dir) }() // it is only scratch
	f, err := OS().Create(t.Context(), filepath.Join(dir, "f"), SyncLater)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = f.Close() }() // nothing in it is needed
	if f.Direct() {
		t.Fatal("a file on tmpfs claims direct I/O")
	}
}

func TestZFSHasDirectIOFromVersion2_3(t *testing.T) {
	for version, want := range map[string]bool{"": false, "0.8.6-1\n": false, "2.2.7-1": false, "2.3.0-1\n": true, "2.10.1": true, "3.0.0": true} {
		if zfsHasDirectIO(version) != want {
			t.Errorf("%q: want %v", version, want)
		}
	}
}
