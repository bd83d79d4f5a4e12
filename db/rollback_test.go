package db_test

import (
	"maps"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/tests/scenario/rig"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/memfs"
)

// copyOf returns the contents, by path, of the files in dir whose names end in suffix.
func copyOf(s *rig.Store, dir, suffix string) map[string][]byte {
	files := map[string][]byte{}
	for name := range s.Files(dir, suffix) {
		data, err := vfs.ReadFile(s.Ctx, s.Disk, name)
		s.Must(err)
		files[name] = data
	}
	return files
}

func putBack(s *rig.Store, files map[string][]byte) {
	for name, data := range files {
		s.Must(vfs.WriteFile(s.Ctx, s.Disk, name, data))
	}
}

func removeFiles(s *rig.Store, dir, prefix string) {
	for name := range s.Files(dir, "") {
		if strings.HasPrefix(path.Base(name), prefix) {
			s.Must(s.Disk.Remove(s.Ctx, name))
		}
	}
}

// refusedAsOutdated requires Open to refuse the store untouched, and Check to say why.
func refusedAsOutdated(s *rig.Store, dirs ...string) {
	s.T.Helper()
	list := func() map[string]int64 {
		all := s.Files(s.Dir, "")
		for _, dir := range dirs {
			maps.Copy(all, s.Files(dir, ""))
		}
		return all
	}
	before := list()
	for _, s.Opts.ReadOnly = range []bool{true, false} {
		s.Is(s.TryOpen(), db.ErrCorrupt, "MANIFEST", "older")
	}
	s.Expect(maps.Equal(before, list()), "the failed Open changed the directories")
	report, err := db.Check(s.Ctx, s.Dir, s.Opts)
	s.Is(err, db.ErrCorrupt)
	s.Expect(len(report.Problems) > 0 && strings.Contains(report.Problems[0].Detail, "older"), "Check found %v", report.Problems)
}

func TestOlderManifestIsRefused(t *testing.T) {
	for name, goOn := range map[string]func(*rig.Store){
		"two opens": func(s *rig.Store) {
			s.Fill(100, 200, 100)
			s.Reopen()
			s.Fill(200, 300, 100)
			s.Must(s.Close())
		},
		"a merge": func(s *rig.Store) {
			s.Fill(50, 200, 100)
			s.CompactAll()
			s.Must(s.Close())
		},
		"a flush and a power cut": func(s *rig.Store) {
			s.Fill(100, 200, 100)
			s.Flush()
			s.CutPower()
		},
		"a write that only the log holds": func(s *rig.Store) {
			s.Set(rig.Key(100), []byte("durable"))
			s.Kill()
		},
	} {
		for _, logDir := range []string{"", "/log"} {
			t.Run(name+logDir, func(t *testing.T) {
				rig.Run(t, db.Options{LogVolume: db.Volume{Dir: logDir}}, func(s *rig.Store) {
					s.Fill(0, 100, 100)
					s.Reopen()
					older := copyOf(s, s.Dir, "MANIFEST")
					goOn(s)
					newest := copyOf(s, s.Dir, "MANIFEST")
					putBack(s, older)
					refusedAsOutdated(s)

					_, err := db.Repair(s.Ctx, s.Dir, "/repaired", s.Opts)
					s.Must(err)
					repaired := rig.Create(s.T, s.Disk, "/repaired", db.Options{})
					repaired.Want = s.Want
					repaired.Verify()
					s.Must(repaired.Close())

					putBack(s, newest)
					s.Open()
					s.Verify()
				})
			})
		}
	}
}

// No table holds a deleted range, so no file is left over to show that one was lost.
func TestOlderManifestDoesNotUndoARangeDelete(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		s.Fill(0, 1000, 100)
		s.Reopen()
		older := copyOf(s, s.Dir, "")
		s.Must(s.DeleteRange(s.Ctx, rig.Key(1), rig.Key(3)))
		s.Must(s.Close())
		putBack(s, older)
		refusedAsOutdated(s)
	})
}

func TestOlderHomeVolumeKeepsTheTablesOfOthers(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: rig.MiB, DataVolumes: []db.Volume{{Dir: "/data"}}}, func(s *rig.Store) {
		s.Must(s.Close())
		snapshot := copyOf(s, s.Dir, "")
		s.Open()
		s.Fill(0, 2000, rig.KiB)
		s.Must(s.Close())
		removeFiles(s, s.Dir, "")
		putBack(s, snapshot)
		refusedAsOutdated(s, "/data")
	})
}

// Without its progress file, as in a store of the first release, an older manifest looks like a crashed flush.
func TestUnexplainedTablesAreSetAside(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		older := copyOf(s, s.Dir, "MANIFEST")
		s.Fill(0, 100, 100)
		s.Must(s.Close())
		tables := s.Files(s.Dir, ".sst")
		putBack(s, older)
		removeFiles(s, s.Dir, "PROGRESS")
		_, err := db.Check(s.Ctx, s.Dir, s.Opts)
		s.Is(err, db.ErrCorrupt)
		s.Open()
		s.Reopen()
		kept := s.Files(s.Dir, ".kept")
		for name, size := range tables {
			s.Logged(name)
			s.Expect(kept[name+".kept"] == size, "%s is not among %v", name, kept)
		}
	})
}

func TestSettingAsideReplacesNoEarlierFile(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		older := copyOf(s, s.Dir, "MANIFEST")
		for round := 1; round <= 4; round++ {
			s.Fill(0, 100, 100)
			s.Must(s.Close())
			putBack(s, older)
			removeFiles(s, s.Dir, "PROGRESS")
			s.Open()
			s.Must(s.Close())
			putBack(s, older) // which has forgotten the numbers that were used
			s.Open()
			kept := s.Files(s.Dir, ".kept")
			s.Expect(len(kept) == round, "after %d rounds, only %v are kept", round, kept)
		}
	})
}

func TestTablesOfACrashedFlushAreRemoved(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		s.Hook(func(op memfs.Op) memfs.Fault {
			return memfs.Fault{CutPower: op.Kind == memfs.OpCreate && path.Base(op.Path) == "MANIFEST.tmp"}
		})
		s.Must(s.NoSync().Put(s.Ctx, rig.Key(1), nil))
		s.Is(s.TryFlush(), memfs.ErrCrashed)
		s.CutPower()
		s.Expect(len(s.Files(s.Dir, ".sst")) == 1, "the crash left no table")
		_, err := db.Check(s.Ctx, s.Dir, db.Options{FS: s.Disk})
		s.Must(err)
		s.Open()
		time.Sleep(time.Second)
		s.Expect(len(s.Files(s.Dir, ".sst"))+len(s.Files(s.Dir, ".kept")) == 0, "left %v", s.Files(s.Dir, ""))
	})
}
