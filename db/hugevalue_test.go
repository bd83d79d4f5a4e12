package db_test

import (
	"math/rand/v2"
	"testing"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/tests/scenario/rig"
)

// Small values, large ones and those that fill the sort buffer take three ways into a large batch's tables.
func TestHugeValuesKeepTheirPlaceAmongOtherWrites(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: rig.MiB, Budget: ratelimit.Unlimited}, func(s *rig.Store) {
		random := rand.New(rand.NewPCG(1, 0))
		for range 8 {
			var b db.Batch
			for range 20 {
				n := random.IntN(12)
				switch choice := random.IntN(10); choice {
				case 0:
					b.DeleteRange(rig.Key(n), rig.Key(n+2))
				case 1:
					b.Delete(rig.Key(n))
				case 2:
					b.Put(rig.Key(n), make([]byte, 300*rig.KiB))
				default:
					b.Put(rig.Key(n), s.NewValue([]int{100, 20 * rig.KiB, 300 * rig.KiB}[choice%3]))
				}
			}
			s.Must(s.Write(s.DB, &b))
			s.Verify()
		}
		s.Reopen()
		s.Verify()
	})
}
