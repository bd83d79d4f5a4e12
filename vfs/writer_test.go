package vfs

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestWriterOverlapsFullRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, m := memSubject(t)
		m.SetHook(on(OpWrite, Fault{Delay: time.Millisecond}))
		start := time.Now()
		check(t, WriteFile(s.ctx, m, "f", noise(1, 3*requestsInFlight*MaxRequestBytes-1)))
		if took, writes := time.Since(start), m.Stats().ByKind[OpWrite]; took != 3*time.Millisecond || writes != 3*requestsInFlight {
			t.Fatalf("%d writes in %v", writes, took)
		}
	})
}

func TestWriterReportsAnEarlierFailure(t *testing.T) {
	s, m := memSubject(t)
	m.SetHook(func(_ context.Context, op Op) Fault {
		if op.Kind == OpWrite && op.Offset == 0 {
			return Fault{Err: ErrInjected}
		}
		return Fault{}
	})
	wantErr(t, WriteFile(s.ctx, m, "f", noise(1, 2*MaxRequestBytes)), ErrInjected)
}

func TestWriterSurvivesAHintThatDoesNotFit(t *testing.T) {
	s, m := memSubject(t)
	m.SetCapacity(1 << 20)
	data := noise(1, 900_000)
	w := NewWriter(s.ctx, s.create(t, "f", SyncLater), 1<<30)
	must(w.Write(data))
	check(t, w.Finish())
	wantFile(t, m, "f", data)
	wantErr(t, WriteFile(s.ctx, m, "g", data), ErrNoSpace)
}

func TestAbortLeavesAHungDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, m := memSubject(t)
		m.SetHook(on(OpWrite, Fault{Hang: make(chan struct{})}))
		w := NewWriter(s.ctx, s.create(t, "f", SyncLater), 0)
		must(w.Write(noise(1, 2*MaxRequestBytes+1)))
		synctest.Wait()
		w.Abort()
		wantErr(t, w.Finish(), errWriterEnded)
	})
}

func TestWriteFileIsAtomicAndDurable(t *testing.T) {
	s, base := memSubject(t)
	before, after := noise(1, 5_000), noise(2, 9_000)
	check(t, WriteFile(s.ctx, base, "f", before))
	for cutAt, done := int64(0), false; !done; cutAt++ {
		m := base.Clone()
		m.SetHook(func(_ context.Context, op Op) Fault { return Fault{CutPower: op.Index == cutAt} })
		done = WriteFile(s.ctx, m, "f", after) == nil
		for seed := range uint64(50) {
			got := string(must(ReadFile(s.ctx, m.AfterPowerCut(seed), "f")))
			if got != string(after) && (done || got != string(before)) {
				t.Fatalf("cut at operation %d, seed %d: %d wrong bytes", cutAt, seed, len(got))
			}
		}
	}
}
