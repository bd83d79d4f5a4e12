package db_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/tests/scenario/rig"
)

func addNoSync(s *rig.Store, key []byte, delta int64) {
	var b db.Batch
	b.Add(key, delta)
	s.Must(s.NoSync().Apply(s.Ctx, &b))
}

func countAt(s *rig.Store, key []byte) int64 {
	s.T.Helper()
	value, err := s.Get(s.Ctx, key)
	s.Must(err)
	return int64(binary.LittleEndian.Uint64(value))
}

func TestAddReadsNothing(t *testing.T) {
	onColdStore(t, func(s *rig.Store) {
		keys := spacedKeys(0, 100, 79)
		s.Set([]byte("opens the log"), nil)
		cost := s.Cost(func() {
			for _, key := range keys {
				s.Must(s.Add(s.Ctx, key, 1))
			}
		})
		s.Expect(cost.Reads == 0 && cost.Writes <= 100+cost.Syncs, "100 durable Adds: %+v", cost)
		cost = s.Cost(s.Flush)
		s.Expect(cost.Reads == 0, "their flush: %+v", cost)
	})
}

func TestLongChainOfAddsIsQuickToRead(t *testing.T) {
	const adds = 60_000 // several memtables
	for name, c := range map[string]struct {
		valueBytes int
		ttl        time.Duration
		maxReads   int64 // with a table's summary and its block
	}{
		"small value":            {8, 0, 2},
		"small value with a TTL": {8, time.Hour, 2},
		"large value with a TTL": {20_000, time.Hour, 16}, // for each run, since flushes do not copy it
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, db.Options{MemoryBytes: 4 * rig.MiB, NoPageCache: true}, func(s *rig.Store) {
				key := rig.Key(500)
				s.Fill(0, 8000, rig.KiB)
				var b db.Batch
				if b.Put(key, make([]byte, c.valueBytes)); c.ttl != 0 {
					b.PutTTL(key, make([]byte, c.valueBytes), c.ttl)
				}
				s.Must(s.Apply(s.Ctx, &b))
				s.CompactAll()
				s.Reopen()
				for range adds {
					addNoSync(s, key, 1)
					time.Sleep(time.Microsecond)
				}
				s.Reopen()
				cost := s.Cost(func() { s.Expect(countAt(s, key) == adds, "the count is %d", countAt(s, key)) })
				stored, err := s.Estimate(s.Ctx, db.Prefix(key))
				s.Must(err)
				t.Logf("%+v over %d runs, with %d entries", cost, len(s.Stats().Tree.Runs), stored.Keys)
				s.Expect(cost.Reads <= c.maxReads && stored.Keys < 40, "%+v, with %d entries", cost, stored.Keys)
				cost = s.Cost(func() { countAt(s, key) })
				s.Expect(cost.Reads == 0, "again: %+v", cost)
			})
		})
	}
}

// A third each of Gets, Puts and Adds, spread evenly over ten times the memory.
func TestCostOfGetsAmongAdds(t *testing.T) {
	const memory, valueBytes = 2 * rig.MiB, 224
	const items = 10 * memory / (35 + valueBytes)
	opts := db.Options{MemoryBytes: memory, NoPageCache: true, Budget: ratelimit.Budget{BytesPerSec: 180 * rig.MiB, IOPS: 5000}}
	rig.Run(t, opts, func(s *rig.Store) {
		random := rand.New(rand.NewPCG(1, 1))
		key := func(n int) []byte { return fmt.Appendf(row(n), "%017d", 0) }
		put := func(n int) { s.Must(s.NoSync().Put(s.Ctx, key(n), s.NewValue(valueBytes))) }
		for n := range items {
			put(n)
		}
		s.Settle()
		before, gets := s.Stats().Volumes[0].IO, 0
		for range items {
			switch n, share := random.IntN(items), random.IntN(97); {
			case share < 36:
				countAt(s, key(n))
				gets++
			case share < 36+31:
				put(n)
			default:
				addNoSync(s, key(n), 1)
			}
		}
		after := s.Stats().Volumes[0].IO
		var all float64
		for _, class := range ratelimit.Classes {
			all += float64(after.Class(class).Ops-before.Class(class).Ops) / float64(gets)
		}
		reads := float64(after.Foreground.Ops-before.Foreground.Ops) / float64(gets)
		figures := fmt.Sprintf("for each Get, %.3f reads, and %.3f operations with flushes and merges", reads, all)
		t.Log(figures)
		s.Expect(reads <= 1.15, "%s", figures)
	})
}
