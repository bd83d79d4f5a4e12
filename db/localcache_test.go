package db_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/cache/local"
	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/tests/scenario/rig"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/memfs"
)

const (
	cacheFile   = "/ssd/sluice-cache/PAGES"
	cachedCount = 6000 // records of 1 KiB, six times the memory
)

func withLocalCache(bytes int64) db.Options {
	return db.Options{MemoryBytes: rig.MiB, Budget: ratelimit.Unlimited, NoPageCache: true, LocalCache: db.LocalCache{Dir: "/ssd", Bytes: bytes}}
}

// fillCached fills a store, and leaves it with nothing in memory.
func fillCached(s *rig.Store) {
	s.Fill(0, cachedCount, rig.KiB)
	s.CompactAll()
	s.Reopen()
}

// localShare reads scattered records, checks them, and returns the share of the blocks that the local disk served.
func localShare(s *rig.Store) float64 {
	s.T.Helper()
	before := s.Stats().Reads
	for range 500 {
		key := rig.Key(rand.IntN(cachedCount))
		value, err := s.Get(s.Ctx, key)
		s.Must(err)
		s.Expect(string(value) == string(s.Want[string(key)]), "%s has the wrong value", key)
		time.Sleep(time.Millisecond)
	}
	after := s.Stats().Reads
	hits, misses := after.LocalCacheHits-before.LocalCacheHits, after.BlockMiss-before.BlockMiss
	return float64(hits) / float64(hits+misses)
}

func wantLocalShare(s *rig.Store, when string, least, most float64) {
	s.T.Helper()
	share := localShare(s)
	s.Expect(least <= share && share <= most, "%s, the local disk served %.2f of the reads", when, share)
}

func TestLocalCacheIsFilledByWritesAndOutlastsRestarts(t *testing.T) {
	rig.Run(t, withLocalCache(0), func(s *rig.Store) {
		fillCached(s)
		wantLocalShare(s, "after a restart", 1, 1)
		s.Fill(0, cachedCount, rig.KiB)
		s.CompactAll()
		s.Kill()
		s.Open()
		wantLocalShare(s, "after a kill", 1, 1)
		size := s.Files(filepath.Dir(cacheFile), "")[cacheFile]
		s.Expect(size < 14*s.TableBytes(s.Dir), "deleted tables keep their pages: the cache has %d bytes", size)
	})
}

func TestLocalCacheIsFilledByMissesWithinItsSize(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: 4 * rig.MiB, Budget: ratelimit.Unlimited}, func(s *rig.Store) {
		fillCached(s)
		s.Opts.ReadOnly, s.Opts.MemoryBytes = true, rig.MiB
		for _, bytes := range []int64{64 * rig.MiB, 3 * rig.MiB, 1} {
			s.Opts.LocalCache = db.LocalCache{Dir: "/ssd", Bytes: bytes}
			s.Reopen()
			localShare(s)
			fits := min(float64(bytes)/float64(s.TableBytes(s.Dir)), 1)
			wantLocalShare(s, "once warm", 0.6*fits-0.01, fits+0.1)
			size := s.Files(filepath.Dir(cacheFile), "")[cacheFile]
			s.Expect(size <= bytes, "a cache of %d bytes takes %d", bytes, size)
		}
	})
}

func TestLocalCacheTroubleCostsOnlySpeed(t *testing.T) {
	strike := func(fault memfs.Fault) func(*rig.Store) {
		return func(s *rig.Store) {
			s.Hook(func(op memfs.Op) memfs.Fault {
				if strings.HasPrefix(op.Path, "/ssd") {
					return fault
				}
				return memfs.Fault{}
			})
		}
	}
	for name, trouble := range map[string]func(*rig.Store){
		"hung":    strike(memfs.Fault{Delay: 24 * time.Hour}),
		"slow":    strike(memfs.Fault{Delay: 200 * time.Millisecond}),
		"failing": strike(memfs.Fault{Err: memfs.ErrInjected}),
		"full":    strike(memfs.Fault{Err: vfs.ErrNoSpace}),
		"removed": func(s *rig.Store) { s.Must(s.Disk.Remove(s.Ctx, cacheFile)) },
		"cut short": func(s *rig.Store) {
			f, err := s.Disk.Create(s.Ctx, cacheFile, vfs.Reuse)
			s.Must(err)
			s.Must(f.Truncate(s.Ctx, 10_000))
			s.Must(f.Close())
		},
		"damaged": func(s *rig.Store) {
			for off := int64(0); s.Disk.FlipBit(cacheFile, off, 0) == nil; off += 3000 {
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, withLocalCache(0), func(s *rig.Store) {
				fillCached(s)
				trouble(s)
				took := rig.Time(func() { localShare(s) })
				s.Expect(took < time.Second, "reads that pause for half a second took %v", took)
				took = rig.Time(func() {
					s.Fill(0, 1000, rig.KiB)
					s.Reopen()
				})
				s.Expect(took < 3*time.Second, "writing, closing and opening took %v", took)
				s.Verify()

				s.Disk.SetHook(nil)
				s.Reopen()
				for range 3 {
					localShare(s)
				}
				wantLocalShare(s, "once the trouble has passed", 0.9, 1)
			})
		})
	}
}

func TestLocalCacheComesBackWhileTheStoreIsOpen(t *testing.T) {
	rig.Run(t, withLocalCache(0), func(s *rig.Store) {
		fillCached(s)
		s.Must(s.Disk.Remove(s.Ctx, cacheFile))
		s.Fill(0, 1000, rig.KiB)
		s.Flush()
		localShare(s)
		localShare(s)
		s.Reopen()
		wantLocalShare(s, "in a new file", 0.9, 1)
	})
}

// Another program has left the cache less of the disk than its size.
func TestLocalCacheMakesTheBestOfAFullDisk(t *testing.T) {
	rig.Run(t, withLocalCache(0), func(s *rig.Store) {
		var roomBytes atomic.Int64
		roomBytes.Store(rig.MiB + 4*rig.KiB)
		s.Hook(func(op memfs.Op) (f memfs.Fault) {
			if op.Path == cacheFile && op.Kind == memfs.OpWrite && op.Offset+int64(op.Bytes) > roomBytes.Load() {
				f.Err = vfs.ErrNoSpace
			}
			return f
		})
		fillCached(s)
		localShare(s)
		writes := s.Cost(func() { localShare(s) }).WriteBytes
		s.Expect(writes >= local.PageBytes, "pages are no longer replaced: %d bytes were written", writes)
		wantLocalShare(s, "on the full disk", 0.01, 0.3)

		roomBytes.Store(64 * rig.MiB)
		time.Sleep(2 * time.Minute)
		localShare(s)
		wantLocalShare(s, "once there is room", 0.9, 1)
	})
}

func TestSlowLocalDiskDoesNotSlowMerges(t *testing.T) {
	rig.Run(t, withLocalCache(0), func(s *rig.Store) {
		fillCached(s)
		s.Must(s.Disk.Remove(s.Ctx, cacheFile)) // or the merge would read it too
		s.Reopen()
		s.Hook(func(op memfs.Op) (f memfs.Fault) {
			if op.Path == cacheFile && op.Kind == memfs.OpWrite {
				f.Delay = 9 * time.Millisecond
			}
			return f
		})
		took := rig.Time(s.CompactAll)
		s.Expect(took < 50*time.Millisecond, "a merge on a volume with no delay took %v", took)
	})
}

// A checkpoint or a restored copy has the store's id, and goes on to use the same file numbers for other data.
func TestLocalCacheTellsAStoreFromItsCopy(t *testing.T) {
	rig.Run(t, withLocalCache(0), func(s *rig.Store) {
		s.Must(s.Checkpoint(s.Ctx, "/checkpoint"))
		_, err := s.Backup(s.Ctx, "/backup")
		s.Must(err)
		s.Must(db.Restore(s.Ctx, "/backup", "/restored", s.Opts))
		fillCached(s)
		s.Must(s.Close())
		for i, dir := range []string{"/checkpoint", "/restored"} {
			other := rig.Create(s.T, s.Disk, dir, withLocalCache(0))
			for range i + 1 {
				other.NewValue(1) // so that every value differs
			}
			fillCached(other)
			wantLocalShare(other, "in "+dir, 1, 1)
			s.Must(other.Close())
		}
		s.Open()
		wantLocalShare(s, "in the original", 1, 1)
	})
}

// A crash can leave a directory that names one page for a slot that holds another, sound in itself.
func TestLocalCacheNoticesPagesInTheWrongSlots(t *testing.T) {
	rig.Run(t, withLocalCache(0), func(s *rig.Store) {
		fillCached(s)
		s.Must(s.Close())
		s.Rewrite(cacheFile, func(file []byte) []byte {
			slots := file[vfs.SectorBytes:]
			copy(slots[local.PageBytes:], slots)
			return file
		})
		s.Open()
		cost := s.Cost(func() { s.Count(db.Range{}) })
		s.Expect(cost.Reads < cachedCount/10, "a scan of wrong pages took %d reads", cost.Reads)
		s.Verify()
		localShare(s)
		wantLocalShare(s, "once the pages have been loaded again", 0.9, 1)
	})
}

func TestLocalCacheIsSharedByAPool(t *testing.T) {
	opts := withLocalCache(0)
	opts.MemoryBytes, opts.Budget = 0, ratelimit.Budget{}
	synctest.Test(t, func(t *testing.T) {
		opts.Pool = db.NewPool(ratelimit.Unlimited, 2*rig.MiB)
		first := rig.New(t, opts)
		second := rig.Create(t, first.Disk, "/second", opts)
		fillCached(first)
		fillCached(second)
		wantLocalShare(first, "in the first store", 1, 1)
		wantLocalShare(second, "in the second", 1, 1)

		outsider := rig.Create(t, first.Disk, "/outsider", withLocalCache(0))
		outsider.Logged("local cache cannot be written")
		fillCached(outsider)
		wantLocalShare(outsider, "outside the pool", 0, 0)
	})
}

func TestLocalCacheHidesNoDamageFromCheckOrBackup(t *testing.T) {
	rig.Run(t, withLocalCache(0), func(s *rig.Store) {
		fillCached(s)
		s.Must(s.Disk.FlipBit(firstFile(s, ".sst"), 100, 0))
		_, err := s.Check(s.Ctx)
		s.Is(err, db.ErrCorrupt)
		_, err = s.Backup(s.Ctx, "/backup")
		s.Is(err, db.ErrCorrupt)
		s.Must(s.Close())
		_, err = db.Check(s.Ctx, s.Dir, s.Opts)
		s.Is(err, db.ErrCorrupt)
		report, err := db.Repair(s.Ctx, s.Dir, "/repaired", s.Opts)
		s.Expect(err == nil && len(report.Problems) > 0, "Repair = %v, %v", report, err)
	})
}

func TestLocalCacheOnTheRealFileSystem(t *testing.T) {
	opts := withLocalCache(64 * rig.MiB)
	opts.LocalCache.Dir = filepath.Join(t.TempDir(), "ssd")
	s := rig.Create(t, nil, t.TempDir(), opts)
	fillCached(s)
	wantLocalShare(s, "after a restart", 0.01, 1) // a busy machine drops pages
	s.Must(os.RemoveAll(opts.LocalCache.Dir))
	s.Fill(0, 1000, rig.KiB)
	s.Opts.NoPageCache = false
	s.Reopen()
	s.Verify()
}
