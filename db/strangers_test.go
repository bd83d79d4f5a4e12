package db_test

import (
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/tests/scenario/rig"
	"github.com/sluice/sluice/vfs"
)

func firstFile(s *rig.Store, suffix string) string {
	return slices.Min(slices.Collect(maps.Keys(s.Files(s.Dir, suffix))))
}

func firstContents(s *rig.Store, suffix string) []byte {
	data, err := vfs.ReadFile(s.Ctx, s.Disk, firstFile(s, suffix))
	s.Must(err)
	return data
}

// refusedAsItIs requires Open to refuse the store untouched, and Check to say that data may be lost.
func refusedAsItIs(s *rig.Store, file string) {
	s.T.Helper()
	before := s.Files(s.Dir, "")
	s.Is(s.TryOpen(), db.ErrCorrupt, file)
	s.Expect(maps.Equal(before, s.Files(s.Dir, "")), "the failed Open changed the directory")
	report, err := db.Check(s.Ctx, s.Dir, db.Options{FS: s.Disk, Logger: s.Opts.Logger})
	s.Is(err, db.ErrCorrupt)
	s.Expect(slices.ContainsFunc(report.Problems, func(p db.Problem) bool { return p.File == file && p.Lost }), "Check found %v", report.Problems)
}

func TestFilesThatLookLikeTablesAreLeftAlone(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		s.Fill(0, 10, 10)
		strangers := []string{"/store/000001.sst", "/store/000777.sst", "/store/20240101.wal"}
		for _, path := range strangers {
			s.Must(vfs.WriteFile(s.Ctx, s.Disk, path, []byte("mine")))
		}
		s.Reopen()
		s.CompactAll()
		s.Verify()
		for _, path := range strangers {
			data, err := vfs.ReadFile(s.Ctx, s.Disk, path)
			s.Expect(string(data) == "mine", "%s holds %q, %v", path, data, err)
		}
	})
}

func TestAnotherStoresManifestRemovesNothing(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		s.Fill(0, 10, 10)
		s.Must(s.Close())
		s.Rewrite(s.Dir+"/MANIFEST", func([]byte) []byte { return firstContents(rig.New(s.T, db.Options{}), "MANIFEST") })
		refusedAsItIs(s, firstFile(s, ".sst"))
	})
}

func TestWipedOrSwappedLogIsNotTakenForUnused(t *testing.T) {
	for _, wiped := range []bool{true, false} {
		rig.Run(t, db.Options{}, func(s *rig.Store) {
			other := rig.New(s.T, db.Options{})
			other.Set(rig.Key(1), nil)
			s.Set(rig.Key(1), nil)
			s.Kill()
			s.Rewrite(firstFile(s, ".wal"), func(data []byte) []byte {
				if wiped {
					return make([]byte, len(data))
				}
				return firstContents(other, ".wal")
			})
			refusedAsItIs(s, firstFile(s, ".wal"))
		})
	}
}

func TestTableBehindASymbolicLinkIsSound(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs symbolic links")
	}
	s, elsewhere := rig.Create(t, nil, t.TempDir(), db.Options{}), filepath.Join(t.TempDir(), "moved")
	s.Fill(0, 10, 10)
	s.Must(s.Close())
	tables, _ := filepath.Glob(filepath.Join(s.Dir, "*.sst"))
	s.Must(os.Rename(tables[0], elsewhere))
	s.Must(os.Symlink(elsewhere, tables[0]))
	report, err := db.Check(s.Ctx, s.Dir, db.Options{})
	s.Expect(err == nil && report.Entries == 10, "Check = %+v, %v", report, err)
}
