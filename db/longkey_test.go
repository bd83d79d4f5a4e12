package db_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/tests/scenario/rig"
)

// underPrefixes returns keys that lie under one of several incompressible prefixes.
func underPrefixes(prefixes, prefixBytes int) func(n int) []byte {
	return func(n int) []byte { return append(rig.Value(uint64(n%prefixes), prefixBytes), rig.Key(n)...) }
}

func TestLongKeysCostOneReadAGet(t *testing.T) {
	longest := db.MaxKeyBytes - len(rig.Key(0))
	for name, c := range map[string]struct {
		key          func(n int) []byte
		keys         int
		maxReadBytes int64 // on average
	}{
		"one prefix":       {underPrefixes(1, 6000), 4000, 40 * rig.KiB},
		"several prefixes": {underPrefixes(7, 6000), 4000, 48 * rig.KiB},
		"many prefixes":    {underPrefixes(2000, 3000), 4000, 48 * rig.KiB},
		"nested prefixes": {func(n int) []byte {
			return append(rig.Value(99, 8000), underPrefixes(30, 1000)(n)...)
		}, 3000, 48 * rig.KiB},
		"longest prefix":   {underPrefixes(1, longest), 300, 100 * rig.KiB},
		"longest prefixes": {underPrefixes(3, longest), 300, 140 * rig.KiB},
		"no prefix":        {underPrefixes(300, longest), 300, 100 * rig.KiB},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, db.Options{MemoryBytes: 4 * rig.MiB, Budget: ratelimit.Unlimited, NoPageCache: true}, func(s *rig.Store) {
				random := rand.New(rand.NewPCG(1, 2))
				for run := range slices.Chunk(random.Perm(c.keys), c.keys/3+1) {
					byKey := map[string]int{}
					for _, n := range run {
						byKey[string(c.key(n))] = n
					}
					s.Must(s.Ingest(s.Ctx, db.IngestOptions{}, func(in *db.Ingester) error {
						for _, key := range slices.Sorted(maps.Keys(byKey)) {
							s.Must(in.Put([]byte(key), rig.Value(uint64(byKey[key]), rig.KiB)))
						}
						return nil
					}))
				}
				s.Opts.ReadOnly = true // so that no merge reads
				s.Reopen()
				const gets = 200
				getSome := func() {
					for range gets {
						n := random.IntN(c.keys)
						value, err := s.Get(s.Ctx, c.key(n))
						s.Expect(bytes.Equal(value, rig.Value(uint64(n), rig.KiB)), "key %d is wrong: %v", n, err)
					}
				}
				getSome() // opens the tables
				cost := s.Cost(getSome)
				figures := fmt.Sprintf("%.2f reads and %d KiB a Get", float64(cost.Reads)/gets, cost.ReadBytes/gets/rig.KiB)
				t.Log(figures)
				s.Expect(cost.Reads <= gets*11/10 && cost.ReadBytes <= gets*c.maxReadBytes, "%s, from %+v", figures, s.Stats().Tree.Runs)
				s.Expect(s.Count(db.Range{Reverse: true}) == c.keys, "a scan lost keys")
			})
		})
	}
}
