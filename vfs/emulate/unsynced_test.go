package emulate_test

import (
	"testing"

	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/emulate"
	"github.com/sluice/sluice/vfs/internal/vfstest"
)

func TestUnsyncedMakesNothingDurable(t *testing.T) {
	s, m := vfstest.MemSubject(t)
	s.FS = emulate.Unsynced(m)
	f := s.NewFile(t, "f", vfs.SyncEachWrite)
	vfstest.Check(t, f.WriteAt(s.Ctx, vfstest.SectorsOf("a"), 0))
	vfstest.Check(t, f.Sync(s.Ctx))
	vfstest.Check(t, s.SyncDir(s.Ctx, "/"))
	vfstest.WantOutcomes(t, m, "", "f=", "f=.", "f=a")
}
