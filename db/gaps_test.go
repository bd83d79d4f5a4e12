package db_test

import (
	"bytes"
	"errors"
	"maps"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/tests/scenario/rig"
)

func firstKey(s *rig.Store, r db.Reader, reverse bool) (first []byte) {
	s.Must(r.Scan(s.Ctx, db.Range{Limit: 1, Reverse: reverse}, func(key, _ []byte) bool { first = bytes.Clone(key); return true }))
	return first
}

func TestQueueStaysCheapBesideASnapshot(t *testing.T) {
	for _, reverse := range []bool{false, true} {
		rig.Run(t, db.Options{MemoryBytes: rig.MiB}, func(s *rig.Store) {
			const backlog, phase = 3500, 1000
			s.Fill(0, backlog, 300)
			snapshot, err := s.Snapshot()
			s.Must(err)
			for popped := 0; popped < 3*phase; {
				before := s.Stats().Reads
				for range phase {
					head := rig.Key(popped)
					if reverse {
						head = rig.Key(backlog - 1 - popped)
					}
					if got := firstKey(s, s, reverse); !bytes.Equal(got, head) {
						s.T.Fatalf("the head is %s, want %s", got, head)
					}
					s.Must(s.NoSync().Delete(s.Ctx, head))
					popped++
					time.Sleep(time.Millisecond)
				}
				after := s.Stats().Reads
				blocks := after.BlockHits + after.BlockMiss - before.BlockHits - before.BlockMiss
				s.T.Logf("reverse %v, up to %d: %.1f blocks a pop", reverse, popped, float64(blocks)/phase)
				s.Expect(blocks < 15*phase, "%d pops up to %d visited %d blocks", phase, popped, blocks)
			}
			s.VerifyReader(snapshot, s.Want)
			s.Must(snapshot.Close())
		})
	}
}

// Scans note the spans that they find empty. No reader may lose a key by that.
func TestEmptySpansHideNothingLive(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: 4 * rig.MiB}, func(s *rig.Store) {
		const count = 2000
		random := rand.New(rand.NewPCG(1, 1))
		s.Fill(0, count, 20)
		snapshots := map[*db.Snapshot]map[string][]byte{}
		for round := range 30 {
			if round%5 == 0 {
				snapshot, err := s.Snapshot()
				s.Must(err)
				snapshots[snapshot] = maps.Clone(s.Want)
			}
			var b db.Batch
			from := max(random.IntN(count)-500, 0)
			for n := range 700 {
				b.Delete(rig.Key(from + n))
			}
			for range 3 {
				b.Put(rig.Key(random.IntN(count)), s.NewValue(20))
			}
			s.Must(s.Write(s, &b))
			if random.IntN(2) == 0 {
				s.Flush()
			}
			for range 5 {
				s.Count(db.Range{Start: rig.Key(random.IntN(count)), Limit: 2})
				s.Count(db.Range{End: rig.Key(random.IntN(count)), Limit: 2, Reverse: true})
			}
			s.Verify()
			for snapshot, want := range snapshots {
				s.VerifyReader(snapshot, want)
			}
		}
	})
}

func TestWhatOnlyOneReaderFindsDeadStaysLiveForOthers(t *testing.T) {
	const count = 200
	t.Run("expired", func(t *testing.T) {
		rig.Run(t, db.Options{}, func(s *rig.Store) {
			var b db.Batch
			for n := range count {
				b.PutTTL(rig.Key(n), nil, time.Minute)
			}
			s.Must(s.Apply(s.Ctx, &b))
			s.Flush()
			snapshot, err := s.Snapshot()
			s.Must(err)
			time.Sleep(time.Hour)
			s.Expect(firstKey(s, s, false) == nil, "a key has not expired")
			s.Expect(firstKey(s, snapshot, false) != nil, "the snapshot has lost its keys")
		})
	})
	t.Run("deleted by a transaction", func(t *testing.T) {
		rig.Run(t, db.Options{}, func(s *rig.Store) {
			s.Fill(0, count, 20)
			s.Flush()
			abandoned := errors.New("abandoned")
			s.Is(s.Update(s.Ctx, func(txn *db.Txn) error {
				for n := range count {
					s.Must(txn.Delete(rig.Key(n)))
				}
				s.Expect(firstKey(s, txn, false) == nil, "the transaction sees a key that it has deleted")
				return abandoned
			}), abandoned)
			s.Verify()
		})
	})
}
