package db_test

import (
	"math/rand/v2"
	"testing"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/tests/scenario/rig"
)

// The filters are twice the memory. Were each cached whole or not at all, a Get would read most of them.
func TestGetIsCheapWhenFiltersDoNotFit(t *testing.T) {
	const runs, records, gets = 4, 1_000_000, 1000
	rig.Run(t, db.Options{MemoryBytes: 256 * rig.MiB, Compression: db.NoCompression}, func(s *rig.Store) {
		for run := range runs {
			s.Must(s.Ingest(s.Ctx, db.IngestOptions{}, func(in *db.Ingester) (err error) {
				for n := run; n < records && err == nil; n += runs {
					err = in.Put(rig.Key(n), nil)
				}
				return err
			}))
		}
		s.Opts.MemoryBytes, s.Opts.ReadOnly, s.Opts.Create = rig.MiB, true, false
		s.Reopen()
		random := rand.New(rand.NewPCG(1, 1))
		get := func(suffix string, want error) float64 {
			return float64(s.Cost(func() {
				for range gets {
					_, err := s.Get(s.Ctx, append(rig.Key(random.IntN(records)), suffix...))
					s.Is(err, want)
				}
			}).Reads) / gets
		}
		first := get("", nil)
		present, absent := get("", nil), get("!", db.ErrNotFound)
		s.T.Logf("operations a Get in %d runs: %.2f at first, then %.2f, or %.2f if absent", len(s.Stats().Tree.Runs), first, present, absent)
		s.Expect(present < 2 && absent < 2, "a Get costs %.2f operations, or %.2f if the key is absent", present, absent)
	})
}
