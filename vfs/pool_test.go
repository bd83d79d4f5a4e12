package vfs

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestHungCallsAreBoundedAndUndone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, disk := make(callPool, maxCalls), make(hungDisk)
		var undone atomic.Int32
		for range 3 * maxCalls {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			if err := pool.run(ctx, disk.Close, func() { undone.Add(1) }); err != context.DeadlineExceeded {
				t.Fatal(err)
			}
			cancel()
		}
		close(disk)
		synctest.Wait()
		if undone.Load() != maxCalls || len(pool) != 0 {
			t.Fatalf("%d calls ran and were undone; %d still hold a place", undone.Load(), len(pool))
		}
	})
}

func TestHungClosesCostOneWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, disk, start := closer{slots: make(callPool, maxCloses)}, make(hungDisk), time.Now()
		defer close(disk)
		for range 100 {
			if err := c.close(disk); err != nil {
				t.Fatal(err)
			}
		}
		if took := time.Since(start); took != closePatience {
			t.Fatalf("took %v", took)
		}
	})
}

func TestHungLocalDiskHoldsUpNoCallOnTheVolume(t *testing.T) {
	volume := OS()
	local := LocalDisk(volume).(*osFS)
	for range maxCalls {
		local.calls <- struct{}{}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	if _, err := volume.List(ctx, t.TempDir()); err != nil {
		t.Fatal(err)
	}
}

// hungDisk blocks calls until the channel is closed.
type hungDisk chan struct{}

func (d hungDisk) Close() error {
	<-d
	return nil
}
