package db_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/tests/scenario/rig"
)

func estimate(s *rig.Store, from, to int) db.Estimate {
	s.T.Helper()
	e, err := s.Estimate(s.Ctx, db.Range{Start: rig.Key(from), End: rig.Key(to)})
	s.Must(err)
	return e
}

func relativeError(got, want int64) float64 { return math.Abs(float64(got)/float64(want) - 1) }

func TestEstimateOfASixteenthAfterALoad(t *testing.T) {
	for name, c := range map[string]struct {
		keys         int
		value        func(n int) []byte
		compressible bool
	}{
		"large values": {keys: 32_000, value: func(n int) []byte { return rig.Value(uint64(n), rig.KiB) }},
		"sizes that differ by range": {keys: 32_000, value: func(n int) []byte {
			return rig.Value(uint64(n), []int{300, 2500, 600}[n/3000%3])
		}},
		"small compressible values": {keys: 160_000, compressible: true, value: func(n int) []byte {
			return bytes.Repeat(fmt.Append(nil, n%977), 12)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, db.Options{MemoryBytes: 8 * rig.MiB, Budget: ratelimit.Budget{BytesPerSec: 20 * rig.MiB, IOPS: 1000}}, func(s *rig.Store) {
				for _, n := range rand.New(rand.NewPCG(1, 1)).Perm(c.keys) {
					s.Must(s.NoSync().Put(s.Ctx, rig.Key(n), c.value(n)))
				}
				worstKeys, worstBytes, part := 0.0, 0.0, c.keys/16
				for from := 0; from+part <= c.keys; from += part/2 + 7 {
					got, wantBytes := estimate(s, from, from+part), estimate(s, 0, c.keys).Bytes/16
					if !c.compressible {
						wantBytes = 0
						for n := from; n < from+part; n++ {
							wantBytes += int64(len(rig.Key(n)) + len(c.value(n)))
						}
					}
					worstKeys, worstBytes = max(worstKeys, relativeError(got.Keys, int64(part))), max(worstBytes, relativeError(got.Bytes, wantBytes))
				}
				figures := fmt.Sprintf("over %d runs, keys are up to %.1f%% out and bytes %.1f%%", len(s.Stats().Tree.Runs), 100*worstKeys, 100*worstBytes)
				t.Log(figures)
				s.Expect(worstKeys <= 0.1 && worstBytes <= 0.1, "%s", figures)
			})
		})
	}
}

func TestEstimateReadsNoDataBlock(t *testing.T) {
	onColdStore(t, func(s *rig.Store) {
		cost := s.Cost(func() {
			for from := 0; from < coldKeys-500; from += 333 {
				got := estimate(s, from, from+500)
				s.Expect(relativeError(got.Keys, 500) < 0.02, "500 keys from %d: %+v", from, got)
			}
		})
		s.Expect(cost == rig.Cost{}, "with indexes cached: %+v", cost)

		s.Reopen()
		cost = s.Cost(func() {
			all, err := s.Estimate(s.Ctx, db.Range{})
			s.Expect(all == db.Estimate{Bytes: s.TableBytes(s.Dir), Keys: coldKeys}, "the whole store: %+v, %v", all, err)
		})
		s.Expect(cost == rig.Cost{}, "the whole store, with nothing cached: %+v", cost)
		cost = s.Cost(func() { estimate(s, 1234, 6789) })
		s.Expect(cost.Reads <= 2, "two ends, with nothing cached: %+v", cost)
	})
}

func TestEstimateCountsMemtablesAndDeletedRanges(t *testing.T) {
	rig.Run(t, db.Options{Budget: ratelimit.Unlimited}, func(s *rig.Store) {
		const keys = 40_000
		check := func(stage string) {
			t.Helper()
			for _, r := range [][2]int{{0, keys}, {0, 1500}, {9000, 31_000}, {12_000, 14_000}, {39_000, 2 * keys}} {
				got, want := estimate(s, r[0], r[1]), int64(s.Count(db.Range{Start: rig.Key(r[0]), End: rig.Key(r[1])}))
				s.Expect(want == 0 && got == db.Estimate{} || relativeError(got.Keys, want) < 0.1, "%s: keys %v: %+v, want %d", stage, r, got, want)
			}
		}
		check("empty")
		s.Fill(0, keys, 50)
		s.Expect(s.TableBytes(s.Dir) == 0, "the keys are in tables already")
		check("in a memtable")
		s.Erase(rig.Key(500), rig.Key(1000))
		check("deleted from a memtable")
		s.Flush()
		snapshot, err := s.Snapshot() // which keeps deleted data on the disk
		s.Must(err)
		s.Erase(rig.Key(10_000), rig.Key(20_000))
		s.Flush()
		s.Erase(rig.Key(15_000), rig.Key(30_000))
		s.Erase(nil, rig.Key(100))
		check("deleted from tables")
		s.Fill(13_000, 16_000, 50)
		check("written again")
		s.Flush()
		check("flushed")
		s.Erase(rig.Key(35_000), nil)
		check("deleted to the end")

		s.Expect(estimate(s, 9, 3) == db.Estimate{}, "a range that ends before it starts holds something")
		_, err = s.Estimate(s.Ctx, db.Range{Limit: 1})
		s.Is(err, errors.ErrUnsupported, "Limit")
		s.Must(snapshot.Close())
	})
}
