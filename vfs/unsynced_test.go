package vfs

import "testing"

func TestUnsyncedMakesNothingDurable(t *testing.T) {
	s, m := memSubject(t)
	s.FS = Unsynced(m)
	f := s.create(t, "f", SyncEachWrite)
	check(t, f.WriteAt(s.ctx, sectorsOf("a"), 0))
	check(t, f.Sync(s.ctx))
	check(t, s.SyncDir(s.ctx, "/"))
	wantOutcomes(t, m, "", "f=", "f=.", "f=a")
}
