package emulate_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/emulate"
	"github.com/sluice/sluice/vfs/internal/vfstest"
	"github.com/sluice/sluice/vfs/memfs"
)

// emulatedFile returns a file of 1 MiB on a volume that has billed nothing yet.
func emulatedFile(t *testing.T, m *memfs.FS, profile string) (*emulate.FS, vfs.File) {
	vfstest.Check(t, vfs.WriteFile(t.Context(), m, "f", vfstest.Noise(1, 1<<20)))
	e := emulate.New(m, vfstest.Must(emulate.ParseProfile(profile)))
	return e, vfstest.Must(e.Open(t.Context(), "f"))
}

// readFor keeps readers busy with reads of n bytes, and returns the longest.
func readFor(t *testing.T, f vfs.File, d time.Duration, readers, n int) (worst time.Duration) {
	var mu sync.Mutex
	var group sync.WaitGroup
	end := time.Now().Add(d)
	for range readers {
		group.Go(func() {
			for start := time.Now(); start.Before(end); start = time.Now() {
				vfstest.Must(vfs.ReadRange(t.Context(), f, 0, n)).Release()
				mu.Lock()
				worst = max(worst, time.Since(start))
				mu.Unlock()
			}
		})
	}
	group.Wait()
	return worst
}

func TestEmulatedBudgets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, f := emulatedFile(t, memfs.New(), "pl0")
		worst := readFor(t, f, time.Second, 32, vfs.SectorBytes)
		small := e.Stats()
		vfstest.WantNear(t, "operations", small.BilledOps, 5_000, 0.01)
		vfstest.WantNear(t, "wait for the next window", worst, 94*time.Millisecond, 0.05)
		vfstest.WantNear(t, "throttled requests", small.Throttled, 10*32, 0.1)

		readFor(t, f, time.Second, 2, 1<<20)
		large := e.Stats().Sub(small)
		vfstest.WantNear(t, "bytes", large.ReadBytes, 180e6, 0.02)
		vfstest.WantNear(t, "operations", large.BilledOps, large.ReadBytes/vfs.MaxRequestBytes, 0)
	})
}

func TestEmulatedLatencyHidesThatOfTheDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := memfs.New()
		m.SetHook(vfstest.On(memfs.OpRead, memfs.Fault{Delay: 300 * time.Microsecond}))
		e, f := emulatedFile(t, m, "gp3")
		readFor(t, f, time.Second, 1, vfs.SectorBytes)
		vfstest.WantNear(t, "mean latency", time.Second/time.Duration(e.Stats().Reads), 603*time.Microsecond, 0.02)
	})
}

func TestEmulatedControls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, f := emulatedFile(t, memfs.New(), "pl0")
		e.SetProfile(vfstest.Must(emulate.ParseProfile("100,1000,100,16,100,100")))
		readFor(t, f, time.Second, 1, 64<<10)
		vfstest.WantNear(t, "reads of four operations", e.Stats().Reads, 250, 0.01)

		e.Stall(time.Minute)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		vfstest.WantErr(t, vfstest.ErrOf(e.Create(ctx, "g", vfs.SyncLater)), context.DeadlineExceeded)
		vfstest.WantNear(t, "stalled read", readFor(t, f, 1, 1, 1), 59*time.Second, 0.001)

		e.SetLimited(false)
		start := time.Now()
		vfstest.Check(t, vfs.WriteFile(t.Context(), e, "g", vfstest.Noise(1, 1<<20)))
		if took := time.Since(start); took != 0 {
			t.Errorf("an unlimited volume took %v", took)
		}
	})
}
