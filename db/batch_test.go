package db_test

import (
	"testing"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/tests/scenario/rig"
)

func TestBatchErrIsWhatApplyReturns(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		b := s.Batch(0, 3, 10)
		s.Must(b.Err())
		b.Put(make([]byte, db.MaxKeyBytes+1), nil)
		b.Grow(-1)
		s.Is(b.Err(), db.ErrTooLarge, "key")
		s.Is(s.Apply(s.Ctx, b), b.Err())

		b.Reset()
		s.Must(b.Err())
		b.Grow(-7)
		s.Expect(b.Err() != nil, "a negative Grow was accepted")
		s.Is(s.Apply(s.Ctx, b), b.Err(), "negative", "-7")
		s.Verify()
	})
}

func TestGrownBatchAllocatesOnce(t *testing.T) {
	if rig.Race {
		t.Skip("the race detector adds allocations")
	}
	for _, valueBytes := range []int{8, 100, 100_000} {
		const writes = 200
		key, value := rig.Key(1), make([]byte, valueBytes)
		allocs := testing.AllocsPerRun(3, func() {
			var b db.Batch
			b.Grow(writes * (len(key) + len(value)))
			for range writes {
				b.Put(key, value)
			}
		})
		if allocs != 1 {
			t.Errorf("values of %d bytes: %v allocations", valueBytes, allocs)
		}
	}
}
