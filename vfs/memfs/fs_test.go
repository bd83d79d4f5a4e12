package memfs_test

import (
	"bytes"
	"context"
	"fmt"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/internal/vfstest"
	"github.com/sluice/sluice/vfs/memfs"
)

// durableFile returns a Mem whose file "f" holds "aa".
func durableFile(t *testing.T, mode vfs.WriteMode) (vfstest.Subject, *memfs.FS, vfs.File) {
	s, m := vfstest.MemSubject(t)
	f := s.NewFile(t, "f", mode)
	vfstest.Check(t, f.WriteAt(s.Ctx, vfstest.SectorsOf("aa"), 0))
	vfstest.Check(t, f.Sync(s.Ctx))
	vfstest.WantOutcomes(t, m, "", "f=aa")
	vfstest.Check(t, m.SyncDir(s.Ctx, "/"))
	return s, m, f
}

func TestPowerCutKeepsAnySubsetOfData(t *testing.T) {
	s, m, f := durableFile(t, vfs.SyncLater)
	vfstest.Check(t, f.WriteAt(s.Ctx, vfstest.SectorsOf("bb"), vfs.SectorBytes))
	vfstest.WantOutcomes(t, m, "f=aa", "f=ab", "f=aa.", "f=ab.", "f=aab", "f=abb")
	vfstest.Check(t, f.Sync(s.Ctx))
	vfstest.Check(t, f.Truncate(s.Ctx, vfs.SectorBytes))
	vfstest.WantOutcomes(t, m, "f=abb", "f=a")
}

func TestPowerCutKeepsAnySubsetOfNames(t *testing.T) {
	s, m, _ := durableFile(t, vfs.SyncLater)
	s.NewFile(t, "new", vfs.SyncLater)
	vfstest.Check(t, m.Link(s.Ctx, "f", "g"))
	vfstest.Check(t, m.Remove(s.Ctx, "f"))
	vfstest.WantOutcomes(t, m, "", "f=aa", "g=aa", "f=aa g=aa", "new=", "f=aa new=", "g=aa new=", "f=aa g=aa new=")
}

func TestPowerCutKeepsRenamesWhole(t *testing.T) {
	s, m, _ := durableFile(t, vfs.SyncLater)
	vfstest.Check(t, m.MkdirAll(s.Ctx, "d"))
	vfstest.Check(t, m.Rename(s.Ctx, "f", "g"))
	s.NewFile(t, "f", vfs.SyncLater)
	vfstest.WantOutcomes(t, m, "f=aa", "g=aa", "f= g=aa")
	vfstest.Check(t, m.Rename(s.Ctx, "g", "d/h"))
	vfstest.Check(t, m.SyncDir(s.Ctx, "d"))
	vfstest.WantOutcomes(t, m, "d/h=aa", "d/h=aa f=")
}

func TestDurableWriteIsTornOnlyInFlight(t *testing.T) {
	torn := []string{"f=aa", "f=ab", "f=ba", "f=bb"}
	for _, c := range []struct {
		fault memfs.Fault
		err   error
		want  []string
	}{
		{memfs.Fault{}, nil, []string{"f=bb"}},
		{memfs.Fault{CutPower: true}, memfs.ErrCrashed, torn},
		{memfs.Fault{CutPower: true, After: true}, memfs.ErrCrashed, []string{"f=bb"}},
		{memfs.Fault{Err: memfs.ErrInjected}, memfs.ErrInjected, []string{"f=aa"}},
		{memfs.Fault{Err: memfs.ErrInjected, After: true}, memfs.ErrInjected, []string{"f=bb"}},
		{memfs.Fault{ShortBytes: vfs.SectorBytes + 1}, memfs.ErrInjected, []string{"f=aa", "f=ba"}},
	} {
		t.Run(fmt.Sprintf("%+v", c.fault), func(t *testing.T) {
			s, m, f := durableFile(t, vfs.SyncEachWrite)
			m.SetHook(vfstest.On(memfs.OpWrite, c.fault))
			vfstest.WantErr(t, f.WriteAt(s.Ctx, vfstest.SectorsOf("bb"), 0), c.err)
			vfstest.WantOutcomes(t, m, c.want...)
		})
	}
	synctest.Test(t, func(t *testing.T) {
		s, m, f := durableFile(t, vfs.SyncEachWrite)
		m.SetHook(vfstest.On(memfs.OpWrite, memfs.Fault{Hang: make(chan struct{})}))
		time.AfterFunc(time.Hour, func() { m.AfterPowerCut(0) })
		vfstest.WantErr(t, f.WriteAt(s.Ctx, vfstest.SectorsOf("bb"), 0), memfs.ErrCrashed)
		vfstest.WantOutcomes(t, m, torn...)
	})
}

func TestFailedSyncDropsTheData(t *testing.T) {
	for after, want := range map[bool]string{false: "f=aa", true: "f=bbb"} {
		s, m, f := durableFile(t, vfs.SyncLater)
		vfstest.Check(t, f.WriteAt(s.Ctx, vfstest.SectorsOf("bbb"), 0))
		m.SetHook(vfstest.On(memfs.OpSync, memfs.Fault{Err: memfs.ErrInjected, After: after}))
		vfstest.WantErr(t, f.Sync(s.Ctx), memfs.ErrInjected)
		m.SetHook(nil)
		vfstest.Check(t, f.Sync(s.Ctx))
		vfstest.WantOutcomes(t, m, want)
	}
}

func TestAbandonedWriteLandsOnlyIfLate(t *testing.T) {
	for late, want := range map[bool]string{false: "f=aa", true: "f=ba"} {
		synctest.Test(t, func(t *testing.T) {
			s, m, f := durableFile(t, vfs.SyncEachWrite)
			m.SetHook(vfstest.On(memfs.OpWrite, memfs.Fault{Delay: time.Minute, Late: late}))
			ctx, cancel := context.WithTimeout(s.Ctx, time.Second)
			defer cancel()
			vfstest.WantErr(t, f.WriteAt(ctx, vfstest.SectorsOf("b"), 0), context.DeadlineExceeded)
			vfstest.WantOutcomes(t, m, "f=aa")
			time.Sleep(time.Minute)
			vfstest.WantOutcomes(t, m, want)
		})
	}
}

func TestKillFreesLocksAndSyncsNothing(t *testing.T) {
	s, m, f := durableFile(t, vfs.SyncLater)
	vfstest.Must(m.Lock(s.Ctx, "/", false))
	vfstest.Check(t, f.WriteAt(s.Ctx, vfstest.SectorsOf("b"), 0))
	next := m.AfterKill()
	vfstest.WantErr(t, f.Sync(s.Ctx), memfs.ErrCrashed)
	vfstest.Must(next.Lock(s.Ctx, "/", false))
	vfstest.WantFile(t, next, "f", vfstest.SectorsOf("ba"))
	vfstest.WantOutcomes(t, next, "f=aa", "f=ba")
}

func TestSpaceIsHeldByNamesAndHandles(t *testing.T) {
	s, m := vfstest.MemSubject(t)
	m.SetCapacity(3 * vfs.SectorBytes)
	vfstest.Check(t, vfs.WriteFile(s.Ctx, m, "f", vfstest.SectorsOf("aa")))
	vfstest.Check(t, m.Link(s.Ctx, "f", "g"))
	if used := m.Clone().Stats().UsedBytes; used != 2*vfs.SectorBytes {
		t.Fatalf("a clone uses %d bytes", used)
	}
	reader, other := vfstest.Must(m.Open(s.Ctx, "f")), s.NewFile(t, "other", vfs.SyncLater)
	for _, release := range []func() error{
		func() error { return m.Remove(s.Ctx, "f") },
		func() error { return m.Rename(s.Ctx, "other", "g") },
		reader.Close,
	} {
		vfstest.WantErr(t, other.WriteAt(s.Ctx, vfstest.SectorsOf("bb"), 0), vfs.ErrNoSpace)
		vfstest.Check(t, release())
	}
	vfstest.Check(t, other.WriteAt(s.Ctx, vfstest.SectorsOf("bb"), 0))
	if free := vfstest.Must(m.FreeBytes(s.Ctx, "/")); free != vfs.SectorBytes {
		t.Fatalf("%d bytes free", free)
	}
}

func TestFailedCallsLeakNoHandle(t *testing.T) {
	s, m := vfstest.MemSubject(t)
	m.SetHook(func(context.Context, memfs.Op) memfs.Fault { return memfs.Fault{Err: memfs.ErrInjected, After: true} })
	vfstest.WantErr(t, vfstest.ErrOf(m.Create(s.Ctx, "f", vfs.SyncLater)), memfs.ErrInjected)
	vfstest.WantErr(t, vfstest.ErrOf(m.Lock(s.Ctx, "/", false)), memfs.ErrInjected)
	m.SetHook(nil)
	vfstest.Must(m.Open(s.Ctx, "f"))
	if got := m.Stats(); got.OpenFiles != 1 || got.Locks != 0 || got.Ops != 3 {
		t.Fatalf("%+v", got)
	}
}

func TestFlipBitLeavesClonesAlone(t *testing.T) {
	_, m, _ := durableFile(t, vfs.SyncLater)
	clone := m.Clone()
	vfstest.Check(t, m.FlipBit("f", vfs.SectorBytes, 1))
	vfstest.WantOutcomes(t, m, "f=ac")
	vfstest.WantOutcomes(t, clone, "f=aa")
	vfstest.Check(t, m.FlipBit("f", vfs.SectorBytes, 1))
	vfstest.WantFile(t, m, "f", bytes.Repeat([]byte("a"), 2*vfs.SectorBytes))
}

func TestReadOnlyRefusesChanges(t *testing.T) {
	s, m, f := durableFile(t, vfs.SyncLater)
	m.SetReadOnly(true)
	for _, err := range []error{
		f.WriteAt(s.Ctx, vfstest.SectorsOf("b"), 0), f.Truncate(s.Ctx, 0), vfstest.ErrOf(m.Create(s.Ctx, "g", vfs.SyncLater)),
		m.Remove(s.Ctx, "f"), m.Rename(s.Ctx, "f", "g"), m.MkdirAll(s.Ctx, "d"),
	} {
		vfstest.WantErr(t, err, syscall.EROFS)
	}
	vfstest.Check(t, vfstest.Must(m.Lock(s.Ctx, "/", true)).Close())
	vfstest.WantFile(t, m, "f", vfstest.SectorsOf("aa"))
}

func BenchmarkPowerCut(b *testing.B) {
	s, m := vfstest.MemSubject(b)
	for i := range 20 {
		vfstest.Check(b, s.NewFile(b, fmt.Sprint(i), vfs.WriteMode(i%2)).WriteAt(s.Ctx, vfstest.Noise(1, 64<<10), 0))
	}
	for seed := uint64(0); b.Loop(); seed++ {
		m.AfterPowerCut(seed)
	}
}
