package db_test

import (
	"context"
	"io"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/tests/scenario/rig"
	"github.com/sluice/sluice/vfs/memfs"
)

// pagedKeys of 1 KiB are eight times the memory of a store from onPageCache.
const pagedKeys = 16_000

var pagedBudget = ratelimit.Budget{BytesPerSec: 180e6, IOPS: 5000}

// onPageCache runs test on an empty store, on a machine with that much spare memory.
func onPageCache(t *testing.T, spareBytes int64, test func(*rig.Store)) {
	synctest.Test(t, func(t *testing.T) {
		disk := memfs.New()
		disk.SetPageCache(spareBytes)
		test(rig.Create(t, disk, "/store", db.Options{MemoryBytes: 2 * rig.MiB, Budget: pagedBudget, Compression: db.NoCompression}))
	})
}

// fillCold leaves one run of pagedKeys, of which no cache has anything.
func fillCold(s *rig.Store) {
	s.Fill(0, pagedKeys, rig.KiB)
	s.CompactAll()
	s.Reopen()
	s.Disk.EvictPages(0)
}

// getAtRandom makes that many Gets from each of 20 clients.
func getAtRandom(s *rig.Store, each int) {
	done := make(chan error)
	for client := range uint64(20) {
		go func() {
			var err error
			for random, n := rand.New(rand.NewPCG(client, uint64(each))), 0; n < each && err == nil; n++ {
				_, err = s.Get(s.Ctx, rig.Key(random.IntN(pagedKeys)))
			}
			done <- err
		}()
	}
	for range 20 {
		s.Must(<-done)
	}
}

func TestNewTablesAreInThePageCache(t *testing.T) {
	for name, write := range map[string]func(*rig.Store){
		"flush": func(s *rig.Store) { s.Fill(0, 1000, rig.KiB); s.Flush() },
		"merge": func(s *rig.Store) { fillCold(s); s.Fill(0, pagedKeys/8, rig.KiB); s.CompactAll() },
		"ingest": func(s *rig.Store) {
			s.Must(s.Ingest(s.Ctx, db.IngestOptions{}, func(in *db.Ingester) (err error) {
				for n := 0; n < 4000 && err == nil; n++ {
					s.Want[string(rig.Key(n))] = s.NewValue(rig.KiB)
					err = in.Put(rig.Key(n), s.Want[string(rig.Key(n))])
				}
				return err
			}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			onPageCache(t, 256*rig.MiB, func(s *rig.Store) {
				write(s)
				s.Reopen()
				cost := s.Cost(func() { getEach(s, spacedKeys(0, 100, 10)); s.Count(db.Range{End: rig.Key(1000)}) })
				stats := s.Stats()
				s.Expect(cost.Reads == 0 && stats.Reads.BlockMiss == 0 && stats.Reads.PageCacheHits >= 100, "%+v, %+v", cost, stats.Reads)
				s.Verify()
			})
		})
	}
}

func TestNoPageCacheKeepsOut(t *testing.T) {
	onPageCache(t, 256*rig.MiB, func(s *rig.Store) {
		s.Opts.NoPageCache = true
		s.Reopen()
		s.Fill(0, 4000, rig.KiB)
		s.CompactAll()
		s.Verify()
		s.Expect(s.Disk.CachedBytes() == 0 && s.Stats().Reads.PageCacheHits == 0, "%d bytes are cached", s.Disk.CachedBytes())
	})
}

func TestColdStoreWarmsAtTheVolumesBandwidth(t *testing.T) {
	onPageCache(t, 256*rig.MiB, func(s *rig.Store) {
		fillCold(s)
		s.Delay(400 * time.Microsecond)
		before := s.Stats().Volumes[0].IO.Total()
		var took time.Duration
		cost := s.Cost(func() { took = rig.Time(func() { getAtRandom(s, 1000) }) })
		after, size := s.Stats().Volumes[0].IO.Total(), s.Stats().Tree.TableBytes
		ideal := time.Duration(size) * time.Second / time.Duration(pagedBudget.BytesPerSec)
		t.Logf("%d bytes in %v, where bandwidth allows %v: %+v", size, took, ideal, cost)
		s.Expect(took < 2*ideal, "warming took %v, where bandwidth allows %v", took, ideal)
		s.Expect(cost.ReadBytes < size*5/4, "%+v for a store of %d bytes", cost, size)
		s.Expect(cost.Reads == after.Ops-before.Ops && cost.ReadBytes == after.ReadBytes-before.ReadBytes, "the disk saw %+v, and the limiter went from %+v to %+v", cost, before, after)
	})
}

func TestWideningBacksOffWherePagesDoNotLast(t *testing.T) {
	const narrowBytes = 12 * rig.KiB // a block, in whole pages, and what may trickle
	meanRead := func(s *rig.Store) int64 {
		cost := s.Cost(func() { getAtRandom(s, 100) })
		return cost.ReadBytes / cost.Reads
	}
	t.Run("too little memory", func(t *testing.T) {
		onPageCache(t, rig.MiB, func(s *rig.Store) {
			fillCold(s)
			mean := meanRead(s)
			s.Expect(mean < narrowBytes, "reads average %d bytes", mean)
		})
	})
	t.Run("evicted although memory seems free", func(t *testing.T) {
		onPageCache(t, 256*rig.MiB, func(s *rig.Store) {
			fillCold(s)
			defer rig.Repeat(1, func(int, int) { s.Disk.EvictPages(0); time.Sleep(5 * time.Millisecond) })()
			first, later := meanRead(s), meanRead(s)
			s.Expect(first > narrowBytes && later < narrowBytes, "reads average %d bytes at first, and %d later", first, later)
		})
	})
}

func TestBulkWorkLeavesHotPagesCached(t *testing.T) {
	for name, work := range map[string]func(*rig.Store){
		"merge": func(s *rig.Store) {
			s.Set(rig.Key(pagedKeys-1), nil)
			s.Must(s.Compact(s.Ctx, rig.Key(pagedKeys/4), nil))
		},
		"backup": func(s *rig.Store) {
			_, err := s.BackupTo(s.Ctx, io.Discard)
			s.Must(err)
		},
		"long scan": func(s *rig.Store) { s.Count(db.Range{Start: rig.Key(pagedKeys / 4)}) },
	} {
		t.Run(name, func(t *testing.T) {
			onPageCache(t, 3*rig.MiB, func(s *rig.Store) {
				fillCold(s)
				hot := spacedKeys(0, 250, 4)
				getEach(s, hot)
				cost := s.Cost(func() { work(s) })
				s.Expect(cost.ReadBytes > 8*rig.MiB, "the work was only %+v", cost)
				s.Reopen()
				cost = s.Cost(func() { getEach(s, hot) })
				s.Expect(cost.Reads <= 2, "the hot keys then cost %+v", cost)
			})
		})
	}
}

func TestMergesReadWhatIsCached(t *testing.T) {
	onPageCache(t, 256*rig.MiB, func(s *rig.Store) {
		cost := s.Cost(func() { s.Fill(0, 8000, rig.KiB); s.CompactAll() })
		s.Expect(cost.Reads == 0 && s.Stats().Writes.Merges > 0, "%+v", cost)
	})
}

func TestDamagedPageIsReadAgainFromTheDevice(t *testing.T) {
	onPageCache(t, 256*rig.MiB, func(s *rig.Store) {
		s.Fill(0, 2000, rig.KiB)
		for _, read := range []func(){s.Verify, s.CompactAll} {
			s.Reopen()
			for path, size := range s.Files(s.Dir, ".sst") {
				for off := size - 1; off >= 0; off -= 1000 {
					s.Disk.FlipCachedBit(path, off, 0)
				}
			}
			read()
			s.Fill(0, 2000, rig.KiB)
			s.Flush()
		}
		s.Verify()
	})
}

func TestCheckSeesTheDeviceBehindThePageCache(t *testing.T) {
	onPageCache(t, 256*rig.MiB, func(s *rig.Store) {
		s.Fill(0, 2000, rig.KiB)
		s.CompactAll()
		for path := range s.Files(s.Dir, ".sst") {
			s.Must(s.Disk.FlipBit(path, 100, 0))
		}
		s.Reopen()
		s.Verify()
		s.Must(s.Close())
		report, _ := db.Check(s.Ctx, s.Dir, s.Opts)
		s.Expect(len(report.Problems) > 0, "Check found nothing: %+v", report)
	})
}

func TestHitsGoOnAndMissesCanBeCancelledOnAHungVolume(t *testing.T) {
	onPageCache(t, 256*rig.MiB, func(s *rig.Store) {
		fillCold(s)
		getEach(s, spacedKeys(0, 1, 1))
		getEach(s, spacedKeys(pagedKeys/2, 1, 1))
		s.Hang(s.Disk)
		getEach(s, spacedKeys(1, 2, 1))
		s.Disk.EvictPages(0)
		ctx, cancel := context.WithTimeout(s.Ctx, time.Second)
		defer cancel()
		_, err := s.Get(ctx, rig.Key(pagedKeys/2+100))
		s.Is(err, context.DeadlineExceeded)
	})
}
