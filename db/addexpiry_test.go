package db_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/internal/expiry"
	"github.com/sluice/sluice/tests/scenario/rig"
)

// A merge that drops an expired value must not turn the Adds that saw it alive into a new counter.
func TestAddExpiresWithItsBaseWhereverEachLies(t *testing.T) {
	for name, settle := range map[string]func(*rig.Store){
		"in a memtable": func(*rig.Store) {},
		"in a table":    (*rig.Store).Flush,
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, db.Options{}, func(s *rig.Store) {
				var b db.Batch
				for n := range 200 {
					b.PutTTL(rig.Key(n), rig.Value(uint64(n), 10*rig.KiB), time.Minute)
				}
				s.Must(s.Apply(s.Ctx, &b))
				s.CompactAll()
				early, both := rig.Key(50), rig.Key(51)
				time.Sleep(time.Minute - time.Second)
				addNoSync(s, early, 5)
				addNoSync(s, both, 5)
				time.Sleep(time.Second)
				addNoSync(s, both, 2)
				settle(s)
				for s.TableBytes(s.Dir) > 100*rig.KiB {
					s.Expect(time.Now().Minute() < 5, "the expired values are never dropped")
					addNoSync(s, []byte("keeps the memtable"), 1)
					time.Sleep(time.Second)
				}
				for range 2 {
					_, err := s.Get(s.Ctx, early)
					s.Is(err, db.ErrNotFound)
					s.Expect(countAt(s, both) == 2, "the count since the deadline is %d", countAt(s, both))
					s.CompactAll()
				}
				left, err := s.Estimate(s.Ctx, db.Range{})
				s.Expect(left.Keys == 2, "after Compact, %+v is left beside the two counters: %v", left, err)
			})
		})
	}
}

func TestAddAfterTheClockStepsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := rig.New(t, db.Options{})
		start := time.Now()
		s.Must(s.Close())
		s.Ctx = expiry.WithSource(s.Ctx, func() time.Time { // it steps back once it has shown a minute
			if time.Since(start) > time.Minute {
				return time.Now().Add(-time.Hour)
			}
			return time.Now()
		})
		s.Open()
		gone, alive := rig.Key(1), rig.Key(2)
		var b db.Batch
		b.PutTTL(gone, []byte{7}, time.Second)
		b.PutTTL(alive, []byte{7}, time.Hour)
		s.Must(s.Apply(s.Ctx, &b))
		time.Sleep(2 * time.Second)
		_, err := s.Get(s.Ctx, gone)
		s.Is(err, db.ErrNotFound)

		time.Sleep(time.Minute)
		s.Must(errors.Join(s.Add(s.Ctx, gone, 1), s.Add(s.Ctx, alive, 1)))
		for _, then := range []func(){func() {}, func() { s.CutPower(); s.Open() }, s.CompactAll} {
			then()
			s.Expect(countAt(s, gone) == 1 && countAt(s, alive) == 8, "the counts are %d and %d", countAt(s, gone), countAt(s, alive))
		}
	})
}

// With no manifest, Repair may find a merge's inputs beside its output.
func TestRepairCountsEachAddOnce(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		key := rig.Key(1)
		s.Fill(2, 500, rig.KiB)
		s.Set(key, make([]byte, rig.KiB))
		s.Flush()
		for range 3 {
			addNoSync(s, key, 1)
			addNoSync(s, key, 10)
			s.Flush()
		}
		it, err := s.NewIterator(s.Ctx, db.Range{}) // which keeps the inputs on the disk
		s.Must(err)
		s.CompactAll()
		addNoSync(s, key, 100)
		s.Must(s.Sync(s.Ctx))
		disk := s.Disk.Clone()
		s.Must(it.Close())

		s.Must(disk.Remove(s.Ctx, s.Dir+"/MANIFEST"))
		_, err = db.Repair(s.Ctx, s.Dir, "/repaired", db.Options{FS: disk, Logger: s.Opts.Logger})
		s.Must(err)
		repaired := rig.Create(s.T, disk, "/repaired", db.Options{})
		s.Expect(countAt(repaired, key) == 133, "the count is %d", countAt(repaired, key))
	})
}
