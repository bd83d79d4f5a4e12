package db_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/tests/scenario/rig"
)

// mixedRates counts the commits, in 200 ms of virtual time, of some durable writers and
// of a NoSync writer that pauses after each. A log write takes a millisecond.
func mixedRates(t *testing.T, durableWriters int, pause time.Duration) (durable, unsynced int64) {
	rig.Run(t, db.Options{Budget: gp3Rate}, func(s *rig.Store) {
		s.Set([]byte("makes the log"), nil)
		s.Delay(time.Millisecond)
		var durables, unsynceds atomic.Int64
		stop := rig.Repeat(1+durableWriters, func(worker, round int) {
			if worker > 0 {
				s.Is(s.Put(s.Ctx, rig.Key(worker), nil), nil)
				durables.Add(1)
				time.Sleep(time.Duration(worker-1) * 100 * time.Microsecond) // so that they do not move as one
				return
			}
			s.Is(s.NoSync().Put(s.Ctx, rig.Key(round), nil), nil)
			unsynceds.Add(1)
			time.Sleep(pause)
		})
		time.Sleep(200 * time.Millisecond)
		durable, unsynced = durables.Load(), unsynceds.Load()
		stop()
	})
	return durable, unsynced
}

func TestNoSyncWriterKeepsAFifthOfItsRateBesideDurableOnes(t *testing.T) {
	const pause = 10 * time.Microsecond
	_, alone := mixedRates(t, 0, pause)
	for _, writers := range []int{1, 8} {
		undisturbed, _ := mixedRates(t, writers, time.Second)
		durable, beside := mixedRates(t, writers, pause)
		t.Logf("%d durable writers: NoSync %d of %d, durable %d of %d", writers, beside, alone, durable, undisturbed)
		if 5*beside < alone || 2*durable < undisturbed {
			t.Error("one kind of writer crowds out the other")
		}
	}
}

func TestOccasionalNoSyncWritesDoNotSlowDurableOnes(t *testing.T) {
	undisturbed, _ := mixedRates(t, 1, time.Second)
	if durable, _ := mixedRates(t, 1, 700*time.Microsecond); durable < undisturbed*97/100 {
		t.Errorf("%d durable commits, against %d", durable, undisturbed)
	}
}
