package scenario

import (
	"fmt"
	"testing"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/tests/scenario/rig"
	"github.com/sluice/sluice/vfs/emulate"
)

func TestRequestsFollowTheOperationSize(t *testing.T) {
	const values, valueBytes, gets = 16 << 10, rig.KiB, 100
	for _, opBytes := range []int{16 * rig.KiB, ratelimit.DefaultOpBytes, rig.MiB} {
		t.Run(fmt.Sprint(opBytes), func(t *testing.T) {
			p := emulate.Profile{BytesPerSec: 500e6, IOPS: 5000, OpBytes: opBytes}
			opts := db.Options{Budget: p.Budget(), NoPageCache: true, Compression: db.NoCompression}
			onVolume(t, p, opts, func(s *rig.Store, volume *emulate.FS) {
				value := rig.Value(1, valueBytes)
				s.Must(s.Ingest(s.Ctx, db.IngestOptions{}, func(in *db.Ingester) (err error) {
					for n := 0; n < values && err == nil; n++ {
						err = in.Put(rig.Key(n), value)
					}
					return err
				}))
				const upkeepOps = 60 // to make, sync and name the files
				wrote, least := volume.Stats(), int64(values*valueBytes/opBytes)
				s.Expect(wrote.BilledOps < least*11/10+upkeepOps, "writing took %d operations, where %d would do", wrote.BilledOps, least)
				s.Expect(wrote.BilledOps < wrote.Writes+upkeepOps, "requests were billed several operations each: %+v", wrote)

				s.Reopen()
				before := volume.Stats()
				for n := range gets {
					_, err := s.Get(s.Ctx, rig.Key(n*values/gets))
					s.Must(err)
				}
				ops := volume.Stats().Sub(before).BilledOps
				s.Expect(ops < gets*14/10, "%d Gets took %d operations", gets, ops)
			})
		})
	}
}
