package vfs

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// emulatedFile returns a file of 1 MiB on a volume that has billed nothing yet.
func emulatedFile(t *testing.T, m *Mem, profile string) (*Emulated, File) {
	check(t, WriteFile(t.Context(), m, "f", noise(1, 1<<20)))
	e := Emulate(m, must(ParseProfile(profile)))
	return e, must(e.Open(t.Context(), "f"))
}

// readFor keeps readers busy with reads of n bytes, and returns the longest.
func readFor(t *testing.T, f File, d time.Duration, readers, n int) (worst time.Duration) {
	var mu sync.Mutex
	var group sync.WaitGroup
	end := time.Now().Add(d)
	for range readers {
		group.Go(func() {
			for start := time.Now(); start.Before(end); start = time.Now() {
				must(ReadRange(t.Context(), f, 0, n)).Release()
				mu.Lock()
				worst = max(worst, time.Since(start))
				mu.Unlock()
			}
		})
	}
	group.Wait()
	return worst
}

func wantNear[T int64 | time.Duration](t *testing.T, what string, got, want T, tolerance float64) {
	t.Helper()
	if ratio := float64(got) / float64(want); ratio < 1-tolerance || ratio > 1+tolerance {
		t.Errorf("%s: got %v, want about %v", what, got, want)
	}
}

func TestEmulatedBudgets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, f := emulatedFile(t, NewMem(), "pl0")
		worst := readFor(t, f, time.Second, 32, SectorBytes)
		small := e.Stats()
		wantNear(t, "operations", small.BilledOps, 5_000, 0.01)
		wantNear(t, "wait for the next window", worst, 94*time.Millisecond, 0.05)
		wantNear(t, "throttled requests", small.Throttled, 10*32, 0.1)

		readFor(t, f, time.Second, 2, 1<<20)
		large := e.Stats().Sub(small)
		wantNear(t, "bytes", large.ReadBytes, 180e6, 0.02)
		wantNear(t, "operations", large.BilledOps, large.ReadBytes/MaxRequestBytes, 0)
	})
}

func TestEmulatedLatencyHidesThatOfTheDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := NewMem()
		m.SetHook(on(OpRead, Fault{Delay: 300 * time.Microsecond}))
		e, f := emulatedFile(t, m, "gp3")
		readFor(t, f, time.Second, 1, SectorBytes)
		wantNear(t, "mean latency", time.Second/time.Duration(e.Stats().Reads), 603*time.Microsecond, 0.02)
	})
}

func TestEmulatedControls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, f := emulatedFile(t, NewMem(), "pl0")
		e.SetProfile(must(ParseProfile("100,1000,100,16,100,100")))
		readFor(t, f, time.Second, 1, 64<<10)
		wantNear(t, "reads of four operations", e.Stats().Reads, 250, 0.01)

		e.Stall(time.Minute)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		wantErr(t, errOf(e.Create(ctx, "g", SyncLater)), context.DeadlineExceeded)
		wantNear(t, "stalled read", readFor(t, f, 1, 1, 1), 59*time.Second, 0.001)

		e.SetLimited(false)
		start := time.Now()
		check(t, WriteFile(t.Context(), e, "g", noise(1, 1<<20)))
		if took := time.Since(start); took != 0 {
			t.Errorf("an unlimited volume took %v", took)
		}
	})
}
