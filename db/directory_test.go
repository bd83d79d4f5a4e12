//go:build unix

package db_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/tests/scenario/rig"
)

// walk returns everything under root, by path.
func walk(s *rig.Store, root string) map[string]fs.FileInfo {
	found := map[string]fs.FileInfo{}
	s.Must(filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		found[path] = info
		return err
	}))
	return found
}

func unchanged(a, b fs.FileInfo) bool { return os.SameFile(a, b) && a.ModTime().Equal(b.ModTime()) }

func TestReplacedDirectoryIsLeftAlone(t *testing.T) {
	for how, takeAway := range map[string]func(dir string) error{
		"removed": os.RemoveAll,
		"renamed": func(dir string) error { return os.Rename(dir, dir+".old") },
	} {
		for _, which := range []string{"store", "log"} {
			for state, logIsOpen := range map[string]bool{"before the first write": false, "after it": true} {
				t.Run(which+" "+how+" "+state, func(t *testing.T) {
					root := t.TempDir()
					old := rig.Create(t, nil, filepath.Join(root, "store"), db.Options{LogVolume: db.Volume{Dir: filepath.Join(root, "log")}})
					if logIsOpen {
						old.Set(rig.Key(1), []byte("old"))
					}
					dir := filepath.Join(root, which)
					old.Must(takeAway(dir))
					s := rig.Create(t, nil, dir, db.Options{})
					s.Fill(0, 10, 10)
					s.Must(s.Close())
					before := walk(s, dir)

					s.Expect(old.Put(s.Ctx, rig.Key(2), nil) != nil, "the old handle acknowledged a write")
					s.Expect(old.Err() != nil, "the old handle reports no fault")
					_ = old.Close() // it may repeat the fault
					s.Expect(maps.EqualFunc(before, walk(s, dir), unchanged), "the old handle changed the new directory")
					s.Open()
					s.Verify()
				})
			}
		}
	}
}

func TestEmptiedDirectoryAcknowledgesNothing(t *testing.T) {
	s := rig.Create(t, nil, t.TempDir(), db.Options{})
	s.Set(rig.Key(1), nil)
	files, _ := filepath.Glob(filepath.Join(s.Dir, "*"))
	for _, path := range files {
		s.Must(os.Remove(path))
	}
	s.Expect(s.Put(s.Ctx, rig.Key(2), nil) != nil, "a write to a removed log was acknowledged")
}

func TestRenamedDirectoryOnASharedFileSystem(t *testing.T) {
	rig.Run(t, db.Options{}, func(old *rig.Store) {
		old.Set(rig.Key(1), nil)
		old.Must(old.Disk.Rename(old.Ctx, old.Dir, "/moved"))
		s := rig.Create(old.T, old.Disk, old.Dir, db.Options{})
		s.Expect(old.Put(s.Ctx, rig.Key(2), nil) != nil, "the old handle acknowledged a write")
		_ = old.Close() // it may repeat the fault
		s.Reopen()
		s.Verify()
		s.Must(s.Close())
	})
}

func TestGroupAccessFollowsTheDirectory(t *testing.T) {
	for dirMode, want := range map[fs.FileMode]fs.FileMode{0o700: 0o600, 0o750: 0o640, 0o770: 0o660, 0o755: 0o640} {
		dir := t.TempDir()
		if err := os.Chmod(dir, dirMode); err != nil {
			t.Fatal(err)
		}
		s := rig.Create(t, nil, dir, db.Options{})
		s.Fill(0, 10, 10)
		s.Reopen()
		s.Set(rig.Key(1), nil)
		for path, info := range walk(s, dir) {
			s.Expect(info.IsDir() || info.Mode() == want, "in a directory of mode %v, %s has mode %v", dirMode, path, info.Mode())
		}
	}
}

func TestRootKeepsTheStoresOwner(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give files away")
	}
	const user, group = 4321, 8765
	for _, dirOwner := range []int{user, 0} { // a mount point is often root's, and open to a group
		root := t.TempDir()
		s := rig.Create(t, nil, filepath.Join(root, "store"), db.Options{})
		s.Must(s.Close())
		for path := range walk(s, s.Dir) {
			s.Must(os.Chown(path, user, group))
		}
		s.Must(os.Chown(s.Dir, dirOwner, group))
		s.Opts.LogVolume.Dir = filepath.Join(root, "new", "log")
		s.Open()
		s.Fill(0, 10, 10)
		s.Flush()
		s.Set(rig.Key(1), nil)
		for path, info := range walk(s, root) {
			stat := info.Sys().(*syscall.Stat_t)
			s.Expect(path == root || path == s.Dir || stat.Uid == user && stat.Gid == group, "%s belongs to %d:%d", path, stat.Uid, stat.Gid)
		}
	}
}

func TestPaddedFilesAreDamageAndCostNoMemory(t *testing.T) {
	for _, name := range []string{"store/MANIFEST", "data/VOLUME", "backup/BACKUP"} {
		for _, size := range []int64{64 * rig.MiB, 8 << 30} {
			root := t.TempDir()
			s := rig.Create(t, nil, filepath.Join(root, "store"), db.Options{DataVolumes: []db.Volume{{Dir: filepath.Join(root, "data")}}})
			_, err := s.Backup(s.Ctx, filepath.Join(root, "backup"))
			s.Must(err)
			s.Must(s.Close())
			s.Must(os.Truncate(filepath.Join(root, name), size))

			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			if name == "backup/BACKUP" {
				s.Is(db.Restore(s.Ctx, filepath.Join(root, "backup"), filepath.Join(root, "restored"), db.Options{}), db.ErrCorrupt, name)
			} else {
				s.Is(s.TryOpen(), db.ErrCorrupt, name)
				_, err := db.Check(s.Ctx, s.Dir, s.Opts)
				s.Is(err, db.ErrCorrupt)
			}
			runtime.ReadMemStats(&after)
			if spent := after.TotalAlloc - before.TotalAlloc; spent > 48*rig.MiB && !rig.Race {
				t.Fatalf("%s of %d bytes cost %d bytes of memory", name, size, spent)
			}
		}
	}
}

func TestPaddedTableCostsRepairNoMemory(t *testing.T) {
	s := rig.Create(t, nil, t.TempDir(), db.Options{})
	s.Fill(0, 10, 10)
	s.Must(s.Close())
	files, err := db.Files(s.Ctx, s.Dir)
	s.Must(err)
	table, manifest := files[0], files[len(files)-1]
	s.Expect(table.Kind == db.DataFile && manifest.Kind == db.ManifestFile, "Files = %v", files)
	s.Expect(len(files) == len(walk(s, s.Dir))-1, "Files leaves some out: %v", files)
	s.Must(os.Remove(manifest.Path))

	data, err := os.ReadFile(table.Path)
	s.Must(err)
	f, err := os.OpenFile(table.Path, os.O_WRONLY, 0)
	s.Must(err)
	_, err = f.WriteAt(data, 1<<30) // so that it still ends in a sound footer
	s.Must(errors.Join(err, f.Close()))
	report, err := db.Repair(s.Ctx, s.Dir, t.TempDir(), db.Options{})
	s.Expect(err == nil && strings.Contains(fmt.Sprint(report.Problems), "longer than its footer"), "Repair = %v, %v", report, err)
}
