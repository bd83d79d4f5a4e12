package scenario

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/tests/scenario/rig"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/memfs"
)

func TestLogWriteFailsHalfway(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: 64 * rig.MiB}, func(s *rig.Store) {
		s.Set(rig.Key(0), []byte("before"))
		writes := 0
		s.Hook(func(op memfs.Op) (f memfs.Fault) {
			if op.Kind == memfs.OpWrite && strings.HasSuffix(op.Path, ".wal") {
				if writes++; writes == 3 {
					f.ShortBytes = vfs.SectorBytes
				}
			}
			return f
		})
		broken := db.Range{Start: rig.Key(1000), End: rig.Key(2024)}
		wholeOrAbsent := func() {
			n := s.Count(broken)
			s.Expect(n == 0 || n == 1024, "%d keys of the broken batch are visible", n)
		}
		s.Is(s.Apply(s.Ctx, s.Batch(1000, 2024, rig.KiB)), memfs.ErrInjected)
		wholeOrAbsent()
		for n := range 100 {
			_ = s.Write(s.DB, s.Batch(n, n+1, 100)) // refused, or else in Want
		}
		s.CutPower()
		s.Open()
		wholeOrAbsent()
		s.Erase(broken.Start, broken.End)
		s.Verify()
	})
}

func TestDiskFull(t *testing.T) {
	ways := map[string]func(*rig.Store){
		"remove another file": func(s *rig.Store) { s.Must(s.Disk.Remove(s.Ctx, "/filler")) },
		"delete a range":      func(s *rig.Store) { s.Erase(nil, nil) },
		"delete keys": func(s *rig.Store) {
			for n, keys := 0, len(s.Want); n < keys; {
				var b db.Batch
				for ; b.Len() < 100; n++ {
					b.Delete(rig.Key(n))
				}
				s.Must(s.Write(s.DB, &b))
			}
		},
	}
	for name, makeRoom := range ways {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, db.Options{MemoryBytes: 4 * rig.MiB}, func(s *rig.Store) {
				s.Disk.SetCapacity(24 * rig.MiB)
				s.Must(vfs.WriteFile(s.Ctx, s.Disk, "/filler", make([]byte, 12*rig.MiB)))
				time.Sleep(time.Second)
				var err error
				for n := 0; err == nil; n += 16 {
					err = s.Write(s.DB, s.Batch(n, n+16, rig.KiB))
				}
				s.Is(err, db.ErrNoSpace)
				s.Expect(len(s.Want) > 4000, "only %d KiB fitted in 12 MiB", len(s.Want))
				s.Verify()

				makeRoom(s)
				s.Settle()
				s.Must(s.Err())
				s.Fill(100_000, 103_000, rig.KiB)
				s.CutPower()
				s.Open()
				s.Verify()
			})
		})
	}
}

func TestManifestSaveFailsAfterTakingEffect(t *testing.T) {
	for _, job := range []string{"flush", "merge"} {
		for _, kind := range []memfs.OpKind{memfs.OpSync, memfs.OpRename, memfs.OpSyncDir} {
			t.Run(job+"/"+kind.String(), func(t *testing.T) {
				rig.Run(t, db.Options{MemoryBytes: 8 * rig.MiB}, func(s *rig.Store) {
					for range 2 {
						s.Fill(0, 500, rig.KiB)
						s.Flush()
					}
					if job == "flush" {
						s.Fill(0, 300, rig.KiB)
					}
					saving := false
					s.Hook(func(op memfs.Op) memfs.Fault {
						if saving = saving || strings.Contains(op.Path, "MANIFEST"); saving && op.Kind == kind {
							return memfs.Fault{Err: memfs.ErrInjected, After: true}
						}
						return memfs.Fault{}
					})
					s.Is(s.Compact(s.Ctx, nil, nil), memfs.ErrInjected)
					s.Disk.SetHook(nil)
					s.Is(s.Put(s.Ctx, nil, nil), memfs.ErrInjected, "reopened")
					_ = s.Close() // it may repeat the fault
					s.CutPower()
					s.Open()
					s.Verify()
				})
			})
		}
	}
}

func TestReusedLogsReplayNothingOld(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: rig.MiB}, func(s *rig.Store) {
		for round := range 20 {
			for n := 0; s.Stats().Writes.LogBytes <= s.Stats().Tree.LogBytes; n++ {
				if s.Set(rig.Key(n), s.NewValue(rig.KiB)); n == 5000 {
					s.T.Fatal("no log file is reused")
				}
				synctest.Wait()
			}
			s.Erase(nil, nil)
			s.Flush()
			for n := range 3 {
				s.Set(rig.Key(3*round+n), s.NewValue(rig.KiB))
			}
			s.Kill()
			s.Open()
			s.Verify()
		}
	})
}

func TestDamageInTheOlderOfTwoReusedLogs(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: 4 * rig.MiB}, func(s *rig.Store) {
		for n := range 500 {
			s.Set(rig.Key(n), s.NewValue(100))
		}
		s.Flush()
		reused := s.Files(s.Dir, ".wal")
		var older, newest memfs.Op // the last write to each of two files
		s.Hook(func(op memfs.Op) (f memfs.Fault) {
			if op.Kind == memfs.OpWrite {
				if op.Path != newest.Path {
					older = newest
				}
				newest = op
			}
			return f
		})
		for n := 0; older.Path == ""; n++ {
			s.Set(rig.Key(n), s.NewValue(100))
		}
		s.Expect(reused[older.Path] > 0 && reused[newest.Path] > 0, "%v and %v are not both in reused logs", older, newest)
		s.CutPower()
		damaged := s.Disk.Clone()
		s.Open()
		s.Verify()
		s.Must(s.Close())

		s.Disk = damaged
		s.Must(damaged.FlipBit(older.Path, older.Offset+100, 0))
		s.Is(s.TryOpen(), db.ErrCorrupt, ".wal")
	})
}

func TestDamagedManifestRemovesNothing(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: 4 * rig.MiB}, func(s *rig.Store) {
		for n := range 50 {
			s.Fill(10*n, 10*n+10, 100)
			s.Flush()
		}
		s.Must(s.Close())
		manifest, before := s.Dir+"/MANIFEST", s.Files(s.Dir, "")
		s.Must(s.Disk.FlipBit(manifest, before[manifest]/2, 3))
		s.Opts.Create = true
		s.Is(s.TryOpen(), db.ErrCorrupt, "MANIFEST")
		s.Expect(maps.Equal(before, s.Files(s.Dir, "")), "the failed Open changed the directory")
		s.Must(s.Disk.FlipBit(manifest, before[manifest]/2, 3))
		s.Open()
		s.Verify()
	})
}

func TestDamagedTableStopsWritersButNotClose(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: 2 * rig.MiB}, func(s *rig.Store) {
		s.Fill(0, 2000, rig.KiB)
		s.CompactAll()
		s.Must(s.Close())
		table := slices.Min(slices.Collect(maps.Keys(s.Files(s.Dir, ".sst"))))
		s.Rewrite(table, func(data []byte) []byte { clear(data[len(data)-64:]); return data })
		s.Open()
		s.Is(s.Scan(s.Ctx, db.Range{}, func(_, _ []byte) bool { return true }), db.ErrCorrupt, filepath.Base(table))

		var err error
		for n := 0; err == nil && n < 2000; n++ {
			err = s.Apply(s.Ctx, s.Batch(n%100*20, n%100*20+20, rig.KiB))
			time.Sleep(20 * time.Millisecond)
		}
		s.Is(err, db.ErrCorrupt, filepath.Base(table))
		idle := s.Cost(func() { time.Sleep(time.Minute) })
		s.Expect(idle.Reads < 100, "%d reads in an idle minute", idle.Reads)
		took := rig.Time(func() { _ = s.Close() }) // it may repeat the fault
		s.Expect(took < 5*time.Second, "Close took %v", took)
	})
}

func TestDirectIORefused(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: 4 * rig.MiB}, func(s *rig.Store) {
		s.Disk.SetDirect(false)
		s.Reopen()
		s.Fill(0, 4000, 1000)
		s.Expect(!s.Stats().Volumes[0].DirectIO, "Stats does not report the fallback")
		s.CutPower()
		s.Open()
		s.Verify()
	})
}
