package vfs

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
)

func osSubject(t testing.TB) subject { return subject{OS(), t.Context(), t.TempDir()} }

func TestLockFollowsSymlinksAndMakesNoFile(t *testing.T) {
	s, link := osSubject(t), filepath.Join(t.TempDir(), "link")
	check(t, os.Symlink(s.dir, link))
	lock := must(s.Lock(s.ctx, s.dir, false))
	wantErr(t, errOf(OS().Lock(s.ctx, link, true)), ErrLocked)
	check(t, lock.Close())
	if entries := must(s.List(s.ctx, s.dir)); len(entries) != 0 {
		t.Fatalf("found %v", entries)
	}
}

func TestFilesArePrivate(t *testing.T) {
	s := osSubject(t)
	check(t, s.MkdirAll(s.ctx, s.path("a/b")))
	s.create(t, "a/b/f", SyncLater)
	for _, name := range []string{"a", "a/b", "a/b/f"} {
		if mode := must(os.Stat(s.path(name))).Mode(); mode&0o077 != 0 {
			t.Errorf("%s has mode %v", name, mode)
		}
	}
}

func TestDurableFilesKeepTheirFlags(t *testing.T) {
	f := osSubject(t).create(t, "f", SyncEachWrite).(*osFile)
	flags, _, _ := syscall.Syscall(syscall.SYS_FCNTL, f.fd, syscall.F_GETFL, 0)
	if flags&syscall.O_SYNC != syscall.O_DSYNC || (flags&syscall.O_DIRECT != 0) != f.Direct() {
		t.Fatalf("flags %#o, direct %v", flags, f.Direct())
	}
}

func TestFullVolumeMatchesErrNoSpace(t *testing.T) {
	for _, errno := range []error{syscall.ENOSPC, syscall.EDQUOT} {
		err := pathError("write", "000042.sst", errno)
		wantErr(t, err, ErrNoSpace)
		if want := "write 000042.sst: " + errno.Error(); err.Error() != want {
			t.Errorf("got %q, want %q", err, want)
		}
	}
}

func TestDirectIOWorksWithoutAIO(t *testing.T) {
	s := osSubject(t)
	f, data := s.create(t, "f", SyncLater), noise(1, SectorBytes)
	queue := &s.FS.(*osFS).aio
	defer queue.ring.Store(queue.ring.Swap(nil))
	check(t, f.WriteAt(s.ctx, data, 0))
	if got := must(ReadRange(s.ctx, f, 0, len(data))); !slices.Equal(got.Bytes, data) {
		t.Fatal("read other bytes")
	}
}

func TestClosingLeavesNothing(t *testing.T) {
	count := func() int {
		goleak.VerifyNone(t) // it waits for abandoned calls to end
		return len(must(os.ReadDir("/proc/self/fd")))
	}
	s := osSubject(t)
	before := count()
	for range 4 * maxSpareContexts {
		check(t, WriteFile(s.ctx, s, s.path("f"), noise(1, 1<<20)))
		f := must(s.Open(s.ctx, s.path("f")))
		ctx, cancel := context.WithCancel(s.ctx)
		go cancel()
		_, _ = ReadRange(ctx, f, 0, 1<<20) // it may or may not be abandoned
		check(t, f.Close())
	}
	if after := count(); after > before {
		t.Errorf("%d descriptors grew to %d", before, after)
	}
	if rings := strings.Count(string(must(os.ReadFile("/proc/self/maps"))), "[aio]"); rings > maxSpareContexts {
		t.Errorf("%d rings are mapped", rings)
	}
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector empties pools")
	}
	s := osSubject(t)
	s.FS = Limit(s.FS, ratelimit.New(ratelimit.Unlimited, ratelimit.Config{}))
	f, data := s.create(t, "f", SyncLater), noise(1, 3*SectorBytes)
	step := func() {
		check(t, f.WriteAt(s.ctx, data, 0))
		must(ReadRange(s.ctx, f, 100, 1000)).Release()
	}
	for range maxReads {
		step()
	}
	if allocs := testing.AllocsPerRun(100, step); allocs != 0 {
		t.Fatalf("%v allocations for a write and a read", allocs)
	}
}

func BenchmarkRead(b *testing.B) {
	s := osSubject(b)
	f := s.create(b, "f", SyncLater)
	check(b, f.WriteAt(s.ctx, noise(1, SectorBytes), 0))
	for b.Loop() {
		must(ReadRange(s.ctx, f, 100, 1000)).Release()
	}
}
