package db_test

import (
	"testing"
	"testing/synctest"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/tests/scenario/rig"
	"github.com/sluice/sluice/vfs/memfs"
)

func TestStatsKnowsOfDirectIOBeforeAnyReadOrWrite(t *testing.T) {
	for _, direct := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			disk := memfs.New()
			disk.SetDirect(direct)
			s := rig.Create(t, disk, "/store", db.Options{DataVolumes: []db.Volume{{Dir: "/data"}}})
			for _, when := range []string{"created", "reopened read-only"} {
				for _, v := range s.Stats().Volumes {
					s.Expect(v.DirectIO == direct, "%s, %s has DirectIO %v", when, v.Dir, v.DirectIO)
				}
				s.Opts.ReadOnly = true
				s.Reopen()
			}
		})
	}
}
