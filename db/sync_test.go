package db_test

import (
	"strings"
	"testing"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/internal/scenario/rig"
	"github.com/sluice/sluice/vfs"
)

// Such a flush is divided among the processors, and here one part fails the first time.
func TestSyncOfABulkLoad(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: 64 * rig.MiB}, func(s *rig.Store) {
		for n := range 1000 {
			s.Must(s.Write(s.NoSync(), s.Batch(n%700*8, n%700*8+8, rig.KiB)))
		}
		failed := false
		s.Hook(func(op vfs.Op) (f vfs.Fault) {
			if op.Kind == vfs.OpSync && strings.HasSuffix(op.Path, ".sst") && !failed {
				failed, f.Err = true, vfs.ErrInjected
			}
			return f
		})
		s.Must(s.Sync(s.Ctx))
		s.Expect(failed && s.Stats().Writes.LogBytes == 0, "the load went to the log")
		s.Verify()
		s.CutPower()
		s.Open()
		s.Verify()
	})
}
