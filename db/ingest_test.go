package db_test

import (
	"math/rand/v2"
	"testing"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/internal/scenario/rig"
)

func TestUnsortedIngestOfMoreRunsThanTheTreeTakes(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: rig.MiB}, func(s *rig.Store) {
		s.Fill(0, 100, rig.KiB)
		random := rand.New(rand.NewPCG(1, 1))
		s.Must(s.Ingest(s.Ctx, db.IngestOptions{Unsorted: true}, func(in *db.Ingester) (err error) {
			for i := 0; i < 30_000 && err == nil; i++ { // over a hundred buffers, and many writes to each key
				key, value := rig.Key(random.IntN(5000)), s.NewValue(rig.KiB)
				s.Want[string(key)], err = value, in.Put(key, value)
			}
			return err
		}))
		s.Verify()
		s.CutPower()
		s.Open()
		s.Verify()
	})
}
