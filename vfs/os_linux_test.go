package vfs_test

import (
	"context"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/internal/vfstest"
)

func osSubject(t testing.TB) vfstest.Subject {
	return vfstest.Subject{FS: vfs.OS(), Ctx: t.Context(), Dir: t.TempDir()}
}

func TestLockFollowsSymlinksAndMakesNoFile(t *testing.T) {
	s, link := osSubject(t), filepath.Join(t.TempDir(), "link")
	vfstest.Check(t, os.Symlink(s.Dir, link))
	lock := vfstest.Must(s.Lock(s.Ctx, s.Dir, false))
	vfstest.WantErr(t, vfstest.ErrOf(vfs.OS().Lock(s.Ctx, link, true)), vfs.ErrLocked)
	vfstest.Check(t, lock.Close())
	if entries := vfstest.Must(s.List(s.Ctx, s.Dir)); len(entries) != 0 {
		t.Fatalf("found %v", entries)
	}
}

func TestFilesArePrivate(t *testing.T) {
	s := osSubject(t)
	vfstest.Check(t, s.MkdirAll(s.Ctx, s.Path("a/b")))
	s.NewFile(t, "a/b/f", vfs.SyncLater)
	for _, name := range []string{"a", "a/b", "a/b/f"} {
		if mode := vfstest.Must(os.Stat(s.Path(name))).Mode(); mode&0o077 != 0 {
			t.Errorf("%s has mode %v", name, mode)
		}
	}
}

func TestDurableFilesKeepTheirFlags(t *testing.T) {
	f := osSubject(t).NewFile(t, "f", vfs.SyncEachWrite)
	flags, _, _ := syscall.Syscall(syscall.SYS_FCNTL, vfs.Descriptor(f), syscall.F_GETFL, 0)
	if flags&syscall.O_SYNC != syscall.O_DSYNC || (flags&syscall.O_DIRECT != 0) != f.Direct() {
		t.Fatalf("flags %#o, direct %v", flags, f.Direct())
	}
}

func TestFullVolumeMatchesErrNoSpace(t *testing.T) {
	for _, errno := range []error{syscall.ENOSPC, syscall.EDQUOT} {
		err := vfs.PathError("write", "000042.sst", errno)
		vfstest.WantErr(t, err, vfs.ErrNoSpace)
		if want := "write 000042.sst: " + errno.Error(); err.Error() != want {
			t.Errorf("got %q, want %q", err, want)
		}
	}
}

func TestDirectIOWorksWithoutAIO(t *testing.T) {
	s := osSubject(t)
	f, data := s.NewFile(t, "f", vfs.SyncLater), vfstest.Noise(1, vfs.SectorBytes)
	defer vfs.SuspendAIO(s.FS)()
	vfstest.Check(t, f.WriteAt(s.Ctx, data, 0))
	if got := vfstest.Must(vfs.ReadRange(s.Ctx, f, 0, len(data))); !slices.Equal(got.Bytes, data) {
		t.Fatal("read other bytes")
	}
}

func TestClosingLeavesNothing(t *testing.T) {
	count := func() int {
		goleak.VerifyNone(t) // it waits for abandoned calls to end
		return len(vfstest.Must(os.ReadDir("/proc/self/fd")))
	}
	s := osSubject(t)
	before := count()
	for range 4 * vfs.MaxSpareContexts {
		vfstest.Check(t, vfs.WriteFile(s.Ctx, s, s.Path("f"), vfstest.Noise(1, 1<<20)))
		f := vfstest.Must(s.Open(s.Ctx, s.Path("f")))
		ctx, cancel := context.WithCancel(s.Ctx)
		go cancel()
		_, _ = vfs.ReadRange(ctx, f, 0, 1<<20) // it may or may not be abandoned
		vfstest.Check(t, f.Close())
	}
	if after := count(); after > before {
		t.Errorf("%d descriptors grew to %d", before, after)
	}
	if rings := strings.Count(string(vfstest.Must(os.ReadFile("/proc/self/maps"))), "[aio]"); rings > vfs.MaxSpareContexts {
		t.Errorf("%d rings are mapped", rings)
	}
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector empties pools")
	}
	s := osSubject(t)
	s.FS = vfs.Limit(s.FS, ratelimit.New(ratelimit.Unlimited, ratelimit.Config{}))
	f, data := s.NewFile(t, "f", vfs.SyncLater), vfstest.Noise(1, 3*vfs.SectorBytes)
	step := func() {
		vfstest.Check(t, f.WriteAt(s.Ctx, data, 0))
		vfstest.Must(vfs.ReadRange(s.Ctx, f, 100, 1000)).Release()
	}
	for range vfs.MaxReads {
		step()
	}
	if allocs := testing.AllocsPerRun(100, step); allocs != 0 {
		t.Fatalf("%v allocations for a write and a read", allocs)
	}
}

func BenchmarkRead(b *testing.B) {
	s := osSubject(b)
	f := s.NewFile(b, "f", vfs.SyncLater)
	vfstest.Check(b, f.WriteAt(s.Ctx, vfstest.Noise(1, vfs.SectorBytes), 0))
	for b.Loop() {
		vfstest.Must(vfs.ReadRange(s.Ctx, f, 100, 1000)).Release()
	}
}
