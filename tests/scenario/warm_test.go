package scenario

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"path"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/tests/scenario/rig"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/emulate"
	"github.com/sluice/sluice/vfs/memfs"
)

func TestScatteredHotSetIsWarmThreeSecondsAfterARestart(t *testing.T) {
	const hotKeys, spread = 30_000, 8
	synctest.Test(t, func(t *testing.T) {
		pl0, err := emulate.ParseProfile("pl0")
		if err != nil {
			t.Fatal(err)
		}
		disk := memfs.New()
		s := rig.Create(t, disk, "/store", db.Options{NoPageCache: true, MemoryBytes: 64 * rig.MiB, Compression: db.NoCompression})
		value := rig.Value(1, 1000)
		s.Must(s.Ingest(s.Ctx, db.IngestOptions{}, func(in *db.Ingester) (err error) {
			for n := 0; n < hotKeys*spread && err == nil; n++ {
				err = in.Put(rig.Key(n), value)
			}
			return err
		}))
		get := func(n int) {
			got, err := s.Get(s.Ctx, rig.Key(n*spread))
			s.Expect(err == nil && bytes.Equal(got, value), "Get: %v", err)
		}
		for n := range 2 * hotKeys {
			get(n % hotKeys)
		}
		s.Must(s.Close())

		volume := emulate.New(disk, pl0)
		s.Disk, s.Opts.FS, s.Opts.Budget = nil, volume, pl0.Budget()
		s.Open()
		var gets atomic.Int64
		defer rig.Repeat(20, func(client, round int) {
			get(rand.New(rand.NewPCG(uint64(client), uint64(round))).IntN(hotKeys))
			gets.Add(1)
			time.Sleep(time.Millisecond)
		})()
		var cost float64
		for second := 1; second <= 4; second++ {
			before, getsBefore := volume.Stats(), gets.Load()
			time.Sleep(time.Second)
			cost = float64(volume.Stats().Sub(before).BilledOps) / float64(gets.Load()-getsBefore)
			t.Logf("in second %d: %.3f operations a Get", second, cost)
		}
		s.Expect(cost < 0.1, "a Get costs %.2f operations", cost)
	})
}

const warmKeys, warmSpread = 4000, 10

// withHotKeys runs test on a store several times its memory, in which every tenth key has been read.
func withHotKeys(t *testing.T, test func(*rig.Store)) {
	rig.Run(t, db.Options{MemoryBytes: 2 * rig.MiB}, func(s *rig.Store) {
		s.Fill(0, warmKeys, rig.KiB)
		s.CompactAll()
		s.Reopen()
		readHot(s)
		test(s)
	})
}

// readHot checks the hot keys, and returns the part of them that cost a read.
func readHot(s *rig.Store) float64 {
	s.T.Helper()
	cost := s.Cost(func() {
		for n := 0; n < warmKeys; n += warmSpread {
			got, err := s.Get(s.Ctx, rig.Key(n))
			if want := s.Want[string(rig.Key(n))]; !bytes.Equal(got, want) || want != nil && err != nil {
				s.T.Fatalf("key %d: got %.8x and %v, want %.8x", n, got, err, want)
			}
		}
	})
	return float64(cost.Reads) * warmSpread / warmKeys
}

func openWarm(s *rig.Store) {
	s.T.Helper()
	s.Open()
	time.Sleep(time.Second)
}

func expectWarm(s *rig.Store) {
	s.T.Helper()
	missed := readHot(s)
	s.Expect(missed < 0.1, "%.0f%% of the hot keys cost a read", 100*missed)
}

func TestWarmAfterCloseAndAfterBriefOpens(t *testing.T) {
	withHotKeys(t, func(s *rig.Store) {
		s.Must(s.Close())
		for n := range 3 {
			cost := s.Cost(func() {
				s.Open()
				s.Set(rig.Key(n*warmSpread), s.NewValue(10))
				s.Must(s.Close())
			})
			_, size := s.WarmFile()
			s.Expect(cost.ReadBytes+cost.WriteBytes < size, "a brief open cost %+v, beside a file of %d bytes", cost, size)
		}
		s.Opts.ReadOnly = true
		openWarm(s)
		expectWarm(s)
		s.Expect(s.Cost(func() { s.Must(s.Close()) }).Writes == 0, "a read-only store wrote")
	})
}

func TestWarmAfterAKill(t *testing.T) {
	withHotKeys(t, func(s *rig.Store) {
		time.Sleep(time.Minute)
		s.Set(rig.Key(10), s.NewValue(10))
		s.Erase(rig.Key(15), rig.Key(35))
		s.Flush()
		s.Set(rig.Key(40), s.NewValue(10))
		s.Erase(rig.Key(45), rig.Key(55))
		s.CutPower()
		openWarm(s)
		expectWarm(s)
	})
}

func TestScansAreWarmAfterARestart(t *testing.T) {
	withHotKeys(t, func(s *rig.Store) {
		s.Reopen()
		scan := func() {
			for n := range 20 {
				s.Count(db.Range{Start: rig.Key(n * 200), Limit: 10})
			}
		}
		for range 4 {
			scan()
		}
		s.Must(s.Close())
		openWarm(s)
		s.Expect(s.Cost(scan).Reads <= 2, "the scans went to the disk")
		s.Verify()
	})
}

func TestStaleOrDamagedWarmFileChangesNoAnswer(t *testing.T) {
	changeHot := func(s *rig.Store) {
		var b db.Batch
		for n := 0; n < warmKeys/2; n += 2 * warmSpread {
			b.Put(rig.Key(n), s.NewValue(10))
			b.Delete(rig.Key(n + warmSpread))
		}
		s.Must(s.Write(s.DB, &b))
		s.Erase(rig.Key(warmKeys-100), nil)
	}
	// Each gets the file as it was saved, and returns the one to open the store with.
	for name, change := range map[string]func(*rig.Store, []byte) []byte{
		"overwritten and deleted": func(s *rig.Store, file []byte) []byte {
			changeHot(s)
			return file
		},
		"and then merged": func(s *rig.Store, file []byte) []byte {
			changeHot(s)
			s.Must(s.Compact(s.Ctx, nil, rig.Key(warmKeys/4)))
			return file
		},
		"of a checkpoint that went its own way": func(s *rig.Store, _ []byte) []byte {
			s.Must(s.Checkpoint(s.Ctx, "/copy"))
			other := rig.Create(s.T, s.Disk, "/copy", s.Opts)
			other.Want = maps.Clone(s.Want)
			other.NewValue(0) // so that its values differ
			changeHot(other)
			other.Flush()
			readHot(other)
			s.Must(other.Close())
			changeHot(s)
			return readWarmFile(other)
		},
		"flipped bit": func(_ *rig.Store, file []byte) []byte {
			file[len(file)/2] ^= 1
			return file
		},
		"cut short": func(_ *rig.Store, file []byte) []byte { return file[:len(file)/2] },
		"noise":     func(*rig.Store, []byte) []byte { return rig.Value(1, rig.MiB) },
	} {
		t.Run(name, func(t *testing.T) {
			withHotKeys(t, func(s *rig.Store) {
				s.Must(s.Close())
				at, _ := s.WarmFile()
				saved := readWarmFile(s)
				s.Open()
				file := change(s, saved)
				s.Must(s.Close())
				s.Must(vfs.WriteFile(s.Ctx, s.Disk, at, file))
				_, err := db.Check(s.Ctx, s.Dir, s.Opts)
				s.Must(err)
				openWarm(s)
				readHot(s)
				s.Verify()
			})
		})
	}
}

// A merge that a crash stops between two steps leaves tables that are live, but trimmed of their first keys.
func TestWarmFileBringsBackNoKeyThatAStoppedMergeDropped(t *testing.T) {
	withHotKeys(t, func(s *rig.Store) {
		s.Must(s.Close())
		at, _ := s.WarmFile()
		saved := readWarmFile(s)
		s.Open()
		var b db.Batch
		for n := 0; n < warmKeys; n += warmSpread {
			b.Delete(rig.Key(n))
			b.Put(rig.Key(n+1), s.NewValue(3*rig.KiB)) // so that the steps end inside the old tables
		}
		s.Must(s.Write(s.DB, &b))
		s.Flush()
		var crashed []*memfs.FS
		s.Hook(func(op memfs.Op) (f memfs.Fault) {
			if op.Kind == memfs.OpCreate && path.Base(op.Path) == "MANIFEST.tmp" && len(crashed) < 6 {
				crashed = append(crashed, s.Disk.Clone())
			}
			return f
		})
		s.CompactAll()
		s.Must(s.Close())
		for _, s.Disk = range crashed {
			s.Must(vfs.WriteFile(s.Ctx, s.Disk, at, saved))
			s.Opts.ReadOnly = true
			openWarm(s)
			readHot(s)
			s.Must(s.Close())
		}
	})
}

func readWarmFile(s *rig.Store) []byte {
	s.T.Helper()
	at, _ := s.WarmFile()
	file, err := vfs.ReadFile(s.Ctx, s.Disk, at)
	s.Must(err)
	return file
}

func TestSavingTheCacheNeverHoldsUpClose(t *testing.T) {
	for name, trouble := range map[string]func(*rig.Store){
		"full disk":   func(s *rig.Store) { s.Disk.SetCapacity(s.Disk.Stats().UsedBytes + 100*rig.KiB) },
		"hung volume": func(s *rig.Store) { s.Hang(s.Disk) },
		"failed write": func(s *rig.Store) {
			s.Hook(func(op memfs.Op) (f memfs.Fault) {
				if op.Kind == memfs.OpWrite {
					f.Err = memfs.ErrInjected
				}
				return f
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			withHotKeys(t, func(s *rig.Store) {
				trouble(s)
				took := rig.Time(func() { s.Must(s.Close()) })
				s.Expect(took < 5*time.Second, "Close took %v", took)
				s.Disk.SetHook(nil)
				at, _ := s.WarmFile()
				s.Expect(at == "", "%s was left", path.Base(at))
			})
		})
	}
}

func TestWarmFileGivesWay(t *testing.T) {
	for name, cause := range map[string]func(*rig.Store){
		"to a filling disk": func(s *rig.Store) {
			s.Disk.SetCapacity(s.Disk.Stats().UsedBytes + rig.MiB)
			s.Count(db.Range{Limit: 1})
		},
		"to a large delete": func(s *rig.Store) {
			s.Erase(nil, nil)
			s.Flush()
		},
		"to Compact": func(s *rig.Store) { s.Must(s.Compact(s.Ctx, nil, rig.Key(1))) },
	} {
		t.Run(name, func(t *testing.T) {
			withHotKeys(t, func(s *rig.Store) {
				s.Must(s.Close())
				readWarmFile(s)
				openWarm(s)
				cause(s)
				time.Sleep(time.Second)
				at, _ := s.WarmFile()
				s.Expect(at == "", "%s is still there", path.Base(at))
			})
		})
	}
}

func TestSmallStoreSavesNoCache(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		s.Fill(0, warmKeys, rig.KiB)
		s.Reopen()
		readHot(s)
		s.Must(s.Close())
		at, _ := s.WarmFile()
		s.Expect(at == "", "it made %s", at)
	})
}
