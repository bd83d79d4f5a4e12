package vfs_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/internal/vfstest"
	"github.com/sluice/sluice/vfs/memfs"
)

func TestWriterOverlapsFullRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, m := vfstest.MemSubject(t)
		m.SetHook(vfstest.On(memfs.OpWrite, memfs.Fault{Delay: time.Millisecond}))
		start := time.Now()
		vfstest.Check(t, vfs.WriteFile(s.Ctx, m, "f", vfstest.Noise(1, 3*vfs.RequestsInFlight*vfs.MaxRequestBytes-1)))
		if took, writes := time.Since(start), m.Stats().ByKind[memfs.OpWrite]; took != 3*time.Millisecond || writes != 3*vfs.RequestsInFlight {
			t.Fatalf("%d writes in %v", writes, took)
		}
	})
}

func TestWriterReportsAnEarlierFailure(t *testing.T) {
	s, m := vfstest.MemSubject(t)
	m.SetHook(func(_ context.Context, op memfs.Op) memfs.Fault {
		if op.Kind == memfs.OpWrite && op.Offset == 0 {
			return memfs.Fault{Err: memfs.ErrInjected}
		}
		return memfs.Fault{}
	})
	vfstest.WantErr(t, vfs.WriteFile(s.Ctx, m, "f", vfstest.Noise(1, 2*vfs.MaxRequestBytes)), memfs.ErrInjected)
}

func TestWriterSurvivesAHintThatDoesNotFit(t *testing.T) {
	s, m := vfstest.MemSubject(t)
	m.SetCapacity(1 << 20)
	data := vfstest.Noise(1, 900_000)
	w := vfs.NewWriter(s.Ctx, s.NewFile(t, "f", vfs.SyncLater), 1<<30)
	vfstest.Must(w.Write(data))
	vfstest.Check(t, w.Finish())
	vfstest.WantFile(t, m, "f", data)
	vfstest.WantErr(t, vfs.WriteFile(s.Ctx, m, "g", data), vfs.ErrNoSpace)
}

func TestAbortLeavesAHungDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, m := vfstest.MemSubject(t)
		m.SetHook(vfstest.On(memfs.OpWrite, memfs.Fault{Hang: make(chan struct{})}))
		w := vfs.NewWriter(s.Ctx, s.NewFile(t, "f", vfs.SyncLater), 0)
		vfstest.Must(w.Write(vfstest.Noise(1, 2*vfs.MaxRequestBytes+1)))
		synctest.Wait()
		w.Abort()
		vfstest.WantErr(t, w.Finish(), vfs.ErrWriterEnded)
	})
}

func TestWriteFileIsAtomicAndDurable(t *testing.T) {
	s, base := vfstest.MemSubject(t)
	before, after := vfstest.Noise(1, 5_000), vfstest.Noise(2, 9_000)
	vfstest.Check(t, vfs.WriteFile(s.Ctx, base, "f", before))
	for cutAt, done := int64(0), false; !done; cutAt++ {
		m := base.Clone()
		m.SetHook(func(_ context.Context, op memfs.Op) memfs.Fault { return memfs.Fault{CutPower: op.Index == cutAt} })
		done = vfs.WriteFile(s.Ctx, m, "f", after) == nil
		for seed := range uint64(50) {
			got := string(vfstest.Must(vfs.ReadFile(s.Ctx, m.AfterPowerCut(seed), "f")))
			if got != string(after) && (done || got != string(before)) {
				t.Fatalf("cut at operation %d, seed %d: %d wrong bytes", cutAt, seed, len(got))
			}
		}
	}
}
