package scenario

import (
	"flag"
	"maps"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/tests/scenario/rig"
	"github.com/sluice/sluice/vfs"
)

var huge = flag.Bool("huge", false, "also try the largest value and batch, which takes several GiB of memory")

func TestSnapshotsOfFewKeysWithManyVersions(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: rig.MiB}, func(s *rig.Store) {
		random := rand.New(rand.NewPCG(1, 1))
		var release [100]func()
		for step := range 10_000 {
			var b db.Batch
			// Key 0 changes between any two snapshots, so that its versions outgrow a table.
			if n := random.IntN(100) * min(step%10, 1); n > 0 && random.IntN(4) == 0 {
				b.Delete(rig.Key(n))
			} else {
				b.Put(rig.Key(n), s.NewValue(rig.KiB+3*rig.KiB*(1-min(n, 1))))
			}
			s.Must(s.Write(s.NoSync(), &b))
			if step%50 == 0 {
				slot := &release[step/50%len(release)]
				if *slot != nil {
					(*slot)()
				}
				snapshot, err := s.Snapshot()
				s.Must(err)
				want := maps.Clone(s.Want)
				*slot = func() {
					s.VerifyReader(snapshot, want)
					s.Must(snapshot.Close())
				}
			}
		}
		s.CompactAll()
		s.Verify()
		for _, check := range release {
			check()
		}
	})
}

func TestRangeDeleteHidesCachedRecords(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: 8 * rig.MiB}, func(s *rig.Store) {
		s.Fill(0, 1000, 200)
		s.Reopen()
		var deleted atomic.Bool
		read := func(n int) {
			gone := deleted.Load()
			_, err := s.Get(s.Ctx, rig.Key(n))
			if n >= 500 {
				s.Is(err, nil)
			} else if gone {
				s.Is(err, db.ErrNotFound)
			}
		}
		for n := range 1000 { // the odd keys stay cold, so that slow reads straddle the delete
			read(2 * n % 1000)
		}
		s.Expect(s.Stats().Reads.RecordHits > 0, "the record cache is not in use")
		s.Delay(time.Millisecond)
		stop := rig.Repeat(4, func(worker, round int) {
			read((worker*131 + round*37) % 1000)
			time.Sleep(100 * time.Microsecond)
		})
		defer stop()
		time.Sleep(5 * time.Millisecond)
		s.Erase(rig.Key(0), rig.Key(500))
		deleted.Store(true)
		for _, next := range []func(){s.Flush, s.CompactAll, s.Verify} {
			for n := range 1000 {
				read(n)
			}
			next()
		}
	})
}

func TestExpiredSpaceComesBackUnprompted(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: 4 * rig.MiB}, func(s *rig.Store) {
		for n := 0; n < 30_000; {
			var b db.Batch
			for ; b.Len() < 100; n++ {
				b.PutTTL(rig.Key(n*7919%30_000), s.NewValue(128), 30*time.Second)
			}
			s.Must(s.NoSync().Apply(s.Ctx, &b))
		}
		s.Flush()
		peak := s.TableBytes(s.Dir)
		time.Sleep(45 * time.Second)
		s.Expect(s.TableBytes(s.Dir) < peak/20, "%d of %d bytes are left", s.TableBytes(s.Dir), peak)
		s.CompactAll()
		s.Verify()
	})
}

func TestDeadlineSurvivesRecovery(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		s.Fill(0, 1000, 100)
		s.Flush()
		var b db.Batch
		for n := range 1000 {
			b.PutTTL(rig.Key(n), s.NewValue(100), 20*time.Second)
		}
		want := time.Now().Add(20 * time.Second)
		s.Must(s.Write(s.DB, &b))
		s.Kill()
		time.Sleep(5 * time.Second)
		s.Open()
		s.Verify()
		got, err := s.Deadline(s.Ctx, rig.Key(7))
		s.Expect(got.Equal(want), "Deadline = %v, %v, want %v", got, err, want)
		time.Sleep(time.Until(want))
		clear(s.Want)
		for _, next := range []func(){func() {}, s.CompactAll, s.Reopen} {
			next()
			s.Verify()
			_, err := s.Get(s.Ctx, rig.Key(7))
			s.Is(err, db.ErrNotFound)
		}
	})
}

func TestOpenDoesNotPayForHistory(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: 4 * rig.MiB}, func(s *rig.Store) {
		for n := range 600 {
			s.Set(rig.Key(n*7%100), s.NewValue(100))
			s.Flush()
			time.Sleep(50 * time.Millisecond)
		}
		s.Set(rig.Key(0), nil)
		s.Kill()
		size, tables := s.Files(s.Dir, "")[s.Dir+"/MANIFEST"], len(s.Files(s.Dir, ".sst"))
		s.Expect(tables < 150 && size <= int64(vfs.SectorBytes+300*tables), "a manifest of %d bytes for %d tables", size, tables)
		s.Opts.Budget = ratelimit.Budget{BytesPerSec: 125 * rig.MiB, IOPS: 3000}
		s.Delay(time.Millisecond)
		took := rig.Time(s.Open)
		s.Expect(took < 2*time.Second, "Open took %v", took)
		s.Verify()
	})
}

func TestSizeLimits(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: rig.MiB}, func(s *rig.Store) {
		s.Must(s.Write(s.DB, s.Batch(0, 1024, 12*rig.KiB)))
		s.Set(s.NewValue(db.MaxKeyBytes), s.NewValue(3*rig.MiB))
		s.Is(s.Put(s.Ctx, make([]byte, db.MaxKeyBytes+1), nil), db.ErrTooLarge, "key")
		s.Is(s.Put(s.Ctx, nil, make([]byte, db.MaxValueBytes+1)), db.ErrTooLarge, "value")
		spoiled := s.Batch(0, 10, 10)
		spoiled.Delete(make([]byte, db.MaxKeyBytes+1))
		s.Is(s.Apply(s.Ctx, spoiled), db.ErrTooLarge)
		s.Set(rig.Key(1), nil)
		s.CutPower()
		s.Open()
		s.CompactAll()
		s.Verify()
	})
}

func TestLargestValueAndBatch(t *testing.T) {
	if !*huge {
		t.Skip("needs -huge")
	}
	rig.Run(t, db.Options{MemoryBytes: 20 * rig.MiB}, func(s *rig.Store) {
		value := make([]byte, db.MaxValueBytes)
		var b db.Batch
		for n := 0; b.Size() < db.MaxBatchBytes; n++ {
			key := rig.Key(n)
			s.Want[string(key)] = value[:min(len(value), db.MaxBatchBytes-b.Size()-len(key))]
			b.Put(key, s.Want[string(key)])
		}
		s.Must(s.Apply(s.Ctx, &b))
		b.Delete([]byte{0})
		s.Is(s.Apply(s.Ctx, &b), db.ErrTooLarge, "batch")
		s.CutPower()
		s.Open()
		s.Verify()
	})
}

// verifyEverywhere reads Want from the memtable, the log, tables, the cache and a transaction.
func verifyEverywhere(s *rig.Store, alsoCheck func(db.Reader)) {
	s.T.Helper()
	for _, next := range []func(){func() {}, func() { s.Kill(); s.Open() }, s.Flush, s.CompactAll, s.Reopen} {
		next()
		s.Verify()
		alsoCheck(s.DB)
		s.Must(s.Update(s.Ctx, func(txn *db.Txn) error {
			s.VerifyReader(txn, s.Want)
			alsoCheck(txn)
			return nil
		}))
	}
	s.Settle()
	s.Must(s.Err())
}

func TestEmptyKey(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: rig.MiB}, func(s *rig.Store) {
		s.Set(nil, []byte("first"))
		s.Fill(0, 3000, 100)
		s.Must(s.Delete(s.Ctx, []byte{}))
		s.Flush()
		_, err := s.Get(s.Ctx, nil)
		s.Is(err, db.ErrNotFound)
		s.Set([]byte{}, []byte("second"))
		verifyEverywhere(s, func(r db.Reader) {
			value, err := r.Get(s.Ctx, nil)
			s.Expect(string(value) == "second", "Get(nil) = %q, %v", value, err)
		})
	})
}

func TestEmptyValue(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		for n := range 100 {
			s.Set(rig.Key(n), nil)
			s.Set(rig.Key(100+n), []byte{})
		}
		verifyEverywhere(s, func(r db.Reader) {
			values, err := r.GetMany(s.Ctx, [][]byte{rig.Key(0), rig.Key(100), rig.Key(200)})
			s.Must(err)
			s.Expect(values[0] != nil && values[1] != nil && values[2] == nil, "GetMany = %#v", values)
		})
	})
}
