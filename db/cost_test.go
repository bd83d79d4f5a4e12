package db_test

import (
	"bytes"
	"context"
	"errors"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/tests/scenario/rig"
	"github.com/sluice/sluice/vfs"
)

const coldKeys = 8000

// onColdStore runs test on one sorted run, twice the size of the memory, of which only indexes are cached.
func onColdStore(t *testing.T, test func(*rig.Store)) {
	rig.Run(t, db.Options{MemoryBytes: 4 * rig.MiB}, func(s *rig.Store) {
		s.Fill(0, coldKeys, rig.KiB)
		s.CompactAll()
		s.Opts.Budget = ratelimit.Budget{BytesPerSec: 125 * rig.MiB, IOPS: 3000}
		s.Reopen()
		for n := 0; n < coldKeys; n += 20 {
			_, err := s.Has(s.Ctx, append(rig.Key(n), '!'))
			s.Must(err)
		}
		test(s)
	})
}

func getEach(s *rig.Store, keys [][]byte) {
	for _, key := range keys {
		_, err := s.Get(s.Ctx, key)
		s.Must(err)
	}
}

func spacedKeys(first, count, stride int) (keys [][]byte) {
	for i := range count {
		keys = append(keys, rig.Key(first+i*stride))
	}
	return keys
}

func TestCostOfReads(t *testing.T) {
	onColdStore(t, func(s *rig.Store) {
		keys := spacedKeys(0, 100, 79)
		cost := s.Cost(func() { getEach(s, keys) })
		s.Expect(cost.Reads <= 100 && cost.Reads > 90, "100 cold gets: %+v", cost)
		cost = s.Cost(func() { getEach(s, keys) })
		s.Expect(cost.Reads == 0, "100 cached gets: %+v", cost)
		cost = s.Cost(func() {
			for n := range 1000 {
				_, err := s.Get(s.Ctx, append(rig.Key(7*n), '?'))
				s.Is(err, db.ErrNotFound)
			}
		})
		s.Expect(cost.Reads <= 20, "1000 missing keys: %+v", cost)

		tables := int64(s.Stats().Tree.Runs[0].Tables)
		for name, span := range map[string]func(n int) db.Range{
			"Limit":   func(n int) db.Range { return db.Range{Start: rig.Key(n), Limit: 20} },
			"End":     func(n int) db.Range { return db.Range{Start: rig.Key(n + 25), End: rig.Key(n + 45)} },
			"Reverse": func(n int) db.Range { return db.Range{End: rig.Key(n + 70), Limit: 20, Reverse: true} },
		} {
			cost = s.Cost(func() {
				for n := range 100 {
					s.Expect(s.Count(span(79*n)) == 20, "a scan by %s has the wrong length", name)
				}
			})
			s.Expect(cost.Reads <= 100+tables, "100 short scans by %s, over %d tables: %+v", name, tables, cost)
		}
	})
}

func TestCostOfGetMany(t *testing.T) {
	onColdStore(t, func(s *rig.Store) {
		const roundTrip = 2 * time.Millisecond
		s.Delay(roundTrip)
		getMany := func(keys [][]byte) (cost rig.Cost, took time.Duration) {
			cost = s.Cost(func() {
				took = rig.Time(func() {
					values, err := s.GetMany(s.Ctx, keys)
					s.Must(err)
					for i, key := range keys {
						s.Expect(bytes.Equal(values[i], s.Want[string(key)]), "wrong value for %s", key)
					}
				})
			})
			return cost, took
		}
		cost, _ := getMany(spacedKeys(7800, 100, 1))
		s.Expect(cost.Reads <= 3, "100 neighbours: %+v", cost)
		cost, took := getMany(spacedKeys(0, 256, 30))
		implied := 256 * time.Second / time.Duration(s.Stats().Volumes[0].IO.Effective.IOPS)
		s.Expect(cost.Reads <= 256 && took <= implied+2*roundTrip, "256 scattered keys: %+v in %v; the budget implies %v", cost, took, implied)
	})
}

func TestCostOfSnapshotCheckpointAndDeleteRange(t *testing.T) {
	onColdStore(t, func(s *rig.Store) {
		s.Set([]byte("opens the log"), nil)
		var snapshot *db.Snapshot
		cost := s.Cost(func() {
			var err error
			snapshot, err = s.Snapshot()
			s.Must(errors.Join(err, s.Sync(s.Ctx)))
		})
		s.Expect(cost == rig.Cost{}, "Snapshot, and Sync with nothing pending: %+v", cost)
		s.Flush()
		s.Expect(s.Stats().Memory.MemtableBytes == 0, "a snapshot pins a memtable")
		s.Must(snapshot.Close())

		cost = s.Cost(func() { s.Must(s.Checkpoint(s.Ctx, "/copy")) })
		tables := int64(len(s.Files("/copy", ".sst")))
		s.Expect(cost.Links == tables && cost.Reads == 0 && cost.Writes <= 2, "Checkpoint of %d tables: %+v", tables, cost)

		cost = s.Cost(func() { s.Erase(nil, nil) })
		s.Expect(cost == rig.Cost{Writes: 1, WriteBytes: vfs.SectorBytes}, "DeleteRange: %+v", cost)
		cost = s.Cost(s.Settle)
		s.Expect(cost.Reads == 0 && s.TableBytes(s.Dir) == 0, "dropping the tables: %+v, and %d bytes are left", cost, s.TableBytes(s.Dir))
	})
}

func TestDurableWritersShareADeviceWrite(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: 64 * rig.MiB}, func(s *rig.Store) {
		const writers, rounds = 32, 50
		s.Set([]byte("opens the log"), nil)
		s.Delay(time.Millisecond)
		cost := s.Cost(func() { s.Set(rig.Key(0), nil) })
		s.Expect(cost == rig.Cost{Writes: 1, WriteBytes: vfs.SectorBytes}, "one Put: %+v", cost)
		commit := func() {
			var wg sync.WaitGroup
			for n := range writers {
				wg.Go(func() {
					for range rounds {
						s.Is(s.Put(s.Ctx, rig.Key(n), nil), nil)
					}
				})
			}
			wg.Wait()
		}
		commit() // grows the log to its working size
		s.Flush()
		cost = s.Cost(commit)
		// At worst they form two groups that take turns.
		s.Expect(cost.Writes <= 2*rounds+1 && cost.Syncs == 0, "%d rounds of %d writers: %+v", rounds, writers, cost)
	})
}

func TestLongScanLeavesTheCacheAlone(t *testing.T) {
	onColdStore(t, func(s *rig.Store) {
		readHotData := func() {
			getEach(s, spacedKeys(0, 300, 23))
			s.Count(db.Range{Start: rig.Key(4000), Limit: 100})
		}
		readHotData()
		readHotData()
		cost := s.Cost(func() { s.Count(db.Range{}) })
		s.Expect(cost.ReadBytes/cost.Reads > vfs.MaxRequestBytes/2, "a long scan makes small reads: %+v", cost)
		cost = s.Cost(readHotData)
		s.Expect(cost.Reads == 0, "hot data after a long scan: %+v", cost)
	})
}

func TestQueueStaysCheap(t *testing.T) {
	for name, remove := range map[string]func(db.Writer, []byte) error{
		"Delete":      func(w db.Writer, key []byte) error { return w.Delete(context.Background(), key) },
		"DeleteRange": func(w db.Writer, key []byte) error { return w.DeleteRange(context.Background(), nil, append(key, 0)) },
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, db.Options{MemoryBytes: rig.MiB}, func(s *rig.Store) {
				const backlog, phase = 3000, 2000
				s.Fill(0, backlog, 300)
				for head := 0; head < 4*phase; {
					before := s.Stats().Reads
					cost := s.Cost(func() {
						for range phase {
							var first []byte
							s.Must(s.Scan(s.Ctx, db.Range{Limit: 1}, func(key, _ []byte) bool { first = bytes.Clone(key); return true }))
							if !bytes.Equal(first, rig.Key(head)) {
								s.T.Fatalf("the head is %s, want %s", first, rig.Key(head))
							}
							s.Must(errors.Join(remove(s.NoSync(), first), s.NoSync().Put(s.Ctx, rig.Key(backlog+head), s.NewValue(300))))
							head++
							time.Sleep(time.Millisecond)
						}
					})
					after := s.Stats().Reads
					blocks := after.BlockHits + after.BlockMiss - before.BlockHits - before.BlockMiss
					s.Expect(cost.Reads < phase/2 && blocks < 20*phase, "%d pops up to %d: %d blocks visited, %+v", phase, head, blocks, cost)
				}
			})
		})
	}
}

func TestAllocations(t *testing.T) {
	if rig.Race {
		t.Skip("the race detector makes sync.Pool drop items")
	}
	for _, compression := range []db.Compression{db.ZSTD, db.LZ4, db.NoCompression} {
		rig.Run(t, db.Options{Compression: compression}, func(s *rig.Store) {
			for n := range 2000 {
				s.Set(rig.Key(n), bytes.Repeat(rig.Key(n), 50))
			}
			key := rig.Key(7)
			for _, source := range []string{"memtable", "cache"} {
				for range 3 { // filling the caches allocates
					s.Count(db.Range{})
					synctest.Wait()
				}
				allocs := testing.AllocsPerRun(200, func() { _, _ = s.Get(s.Ctx, key) })
				s.Expect(allocs == 1, "%v, %s: Get allocates %v times", compression, source, allocs)
				scan := func(limit int) float64 {
					return testing.AllocsPerRun(5, func() { s.Count(db.Range{Limit: limit}) })
				}
				short, long := scan(10), scan(2000)
				s.Expect(long-short < 20, "%v, %s: scans of 10 and 2000 entries allocate %v and %v times", compression, source, short, long)
				s.CompactAll()
			}
		})
	}
}

func TestReadUnpacksFewValuesBesideItsOwn(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		s.Must(s.Ingest(s.Ctx, db.IngestOptions{}, func(in *db.Ingester) (err error) {
			zeros := make([]byte, 128*rig.KiB) // a block holds scores of these
			for n := 0; n < 300 && err == nil; n++ {
				err = in.Put(rig.Key(n), zeros)
			}
			return err
		}))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for range 3 {
			_, err := s.Get(s.Ctx, rig.Key(7))
			s.Must(err)
		}
		runtime.ReadMemStats(&after)
		s.Expect(after.TotalAlloc-before.TotalAlloc < 2*rig.MiB, "three Gets allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
	})
}
