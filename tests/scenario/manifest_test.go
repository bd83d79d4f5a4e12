package scenario

import (
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/tests/scenario/rig"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/memfs"
)

func manifestParts(s *rig.Store) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Files(s.Dir, ""))), func(file string) bool {
		return !strings.HasPrefix(path.Base(file), "MANIFEST-")
	})
}

// deleteGaps deletes ranges that lie between keys, so that they all stay in the manifest while a snapshot is open.
func deleteGaps(s *rig.Store, from, to int) {
	var b db.Batch
	for n := from; n < to; n++ {
		key := rig.Key(n * 7919 % 100_003)
		b.DeleteRange(append(slices.Clone(key), 'a'), append(key, 'b'))
	}
	s.Must(s.Apply(s.Ctx, &b))
	s.Flush()
}

func TestManyRangeDeletesCostEachFlushTheSame(t *testing.T) {
	const ranges, perFlush, quarter = 40_000, 500, 10_000
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		s.Set(rig.Key(0), nil)
		s.Set(rig.Key(200_000), nil)
		s.Flush()
		snapshot, err := s.Snapshot()
		s.Must(err)
		var saved atomic.Int64
		s.Hook(func(op memfs.Op) (f memfs.Fault) {
			if op.Kind == memfs.OpWrite && strings.Contains(op.Path, "MANIFEST") {
				saved.Add(int64(op.Bytes))
			}
			return f
		})
		var allocated []uint64
		for from := 0; from < ranges; from += quarter {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			for n := from; n < from+quarter; n += perFlush {
				deleteGaps(s, n, n+perFlush)
			}
			runtime.ReadMemStats(&after)
			allocated = append(allocated, (after.TotalAlloc-before.TotalAlloc)/quarter)
		}
		perSave := saved.Load() / (ranges / perFlush)
		t.Logf("%d bytes of manifest for each flush; bytes allocated for each range, by quarter: %d", perSave, allocated)
		s.Expect(perSave < 64*rig.KiB, "saving costs too much")
		s.Expect(allocated[3] < 2*allocated[0], "later ranges cost more than earlier ones")
		s.Expect(len(manifestParts(s)) > 0, "the ranges were not kept")

		s.Must(snapshot.Close())
		s.Settle()
		s.Expect(len(manifestParts(s)) == 0, "the ranges outlasted the snapshot")
		s.Verify()
	})
}

// withManifestInParts runs test on a closed store with a deleted range that only a part of the manifest knows.
func withManifestInParts(t *testing.T, test func(*rig.Store)) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		s.Fill(0, 100, 100)
		s.Flush()
		s.Erase(rig.Key(10), rig.Key(11))
		addLongKey(s, 'a')
		s.Must(s.Close())
		s.Expect(len(manifestParts(s)) == 1, "the parts are %v", manifestParts(s))
		test(s)
	})
}

// addLongKey adds a table whose bounds are too long for the root of the manifest.
func addLongKey(s *rig.Store, first byte) {
	s.Flush()
	s.Set(append([]byte{'~', first}, rig.Value(uint64(first), 20*rig.KiB)...), nil)
	s.Flush()
}

func expectCopy(s *rig.Store, dir string) {
	s.T.Helper()
	other := rig.Create(s.T, s.Disk, dir, db.Options{})
	other.Want = s.Want
	other.Verify()
	s.Must(other.Close())
}

func TestCopiesOfAManifestInParts(t *testing.T) {
	withManifestInParts(t, func(s *rig.Store) {
		_, err := db.Check(s.Ctx, s.Dir, s.Opts)
		s.Must(err)
		s.Open()
		s.Verify()
		_, err = s.Check(s.Ctx)
		s.Must(err)
		s.Must(s.Checkpoint(s.Ctx, "/checkpoint"))
		_, err = s.Backup(s.Ctx, "/backup")
		s.Must(err)
		s.Must(db.Restore(s.Ctx, "/backup", "/restored", s.Opts))
		expectCopy(s, "/checkpoint")
		expectCopy(s, "/restored")
	})
}

func TestLostPartOfTheManifestRemovesNothing(t *testing.T) {
	withManifestInParts(t, func(s *rig.Store) {
		part := manifestParts(s)[0]
		s.Must(s.Disk.Remove(s.Ctx, part))
		before := s.Files(s.Dir, "")
		s.Opts.Create = true
		s.Is(s.TryOpen(), db.ErrCorrupt, part)
		s.Expect(maps.Equal(before, s.Files(s.Dir, "")), "the failed Open changed the directory")
		s.Opts.Create = false
		report, err := db.Check(s.Ctx, s.Dir, s.Opts)
		s.Is(err, db.ErrCorrupt)
		s.Expect(len(report.Problems) == 1 && report.Problems[0].File == part, "Check found %v", report.Problems)
		expectRepaired(s)
	})
}

// expectRepaired allows deleted keys to come back, as they may without a manifest.
func expectRepaired(s *rig.Store) {
	s.T.Helper()
	_, err := db.Repair(s.Ctx, s.Dir, "/repaired", s.Opts)
	s.Must(err)
	repaired := rig.Create(s.T, s.Disk, "/repaired", db.Options{})
	repaired.Erase(rig.Key(10), rig.Key(11))
	s.Must(repaired.Close())
	expectCopy(s, "/repaired")
}

func TestOlderRootIsRefusedWhetherOrNotItsPartsRemain(t *testing.T) {
	for name, goOn := range map[string]func(*rig.Store){
		"they remain":   func(s *rig.Store) { s.Fill(100, 200, 100) },
		"they are gone": func(s *rig.Store) { addLongKey(s, 'b') },
	} {
		t.Run(name, func(t *testing.T) {
			withManifestInParts(t, func(s *rig.Store) {
				root := path.Join(s.Dir, "MANIFEST")
				older, err := vfs.ReadFile(s.Ctx, s.Disk, root)
				s.Must(err)
				parts := manifestParts(s)
				s.Open()
				goOn(s)
				s.Must(s.Close())
				s.Expect(slices.Contains(manifestParts(s), parts[0]) == (name == "they remain"), "the parts are %v", manifestParts(s))
				s.Must(vfs.WriteFile(s.Ctx, s.Disk, root, older))
				before := s.Files(s.Dir, "")
				s.Is(s.TryOpen(), db.ErrCorrupt, "MANIFEST", "older")
				s.Expect(maps.Equal(before, s.Files(s.Dir, "")), "the failed Open changed the directory")
				expectRepaired(s)
			})
		})
	}
}

func TestPartThatACrashLeftIsRemoved(t *testing.T) {
	withManifestInParts(t, func(s *rig.Store) {
		parts := manifestParts(s)
		storeID := parts[0][strings.LastIndex(parts[0], "-"):]
		foreign := path.Join(s.Dir, "MANIFEST-0000000000000001-0000000000000002")
		for _, file := range []string{"MANIFEST-0000000000000001" + storeID, "MANIFEST-0000000000000002" + storeID + ".tmp", path.Base(foreign)} {
			s.Must(vfs.WriteFile(s.Ctx, s.Disk, path.Join(s.Dir, file), []byte("left")))
		}
		s.Open()
		time.Sleep(time.Second)
		s.Expect(slices.Equal(manifestParts(s), append([]string{foreign}, parts...)), "the parts are %v", manifestParts(s))
		s.Verify()
	})
}
