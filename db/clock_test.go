package db_test

import (
	"bytes"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/internal/expiry"
	"github.com/sluice/sluice/tests/scenario/rig"
	"github.com/sluice/sluice/vfs/memfs"
)

// Every synctest bubble starts at the same date, so a second one is a clock that has stepped back.
func TestExpiryOutlastsTheProcess(t *testing.T) {
	expired, live := rig.Key(1), rig.Key(2)
	// Each ending returns the directory that a later process opens.
	endings := map[string]func(*rig.Store) string{
		"Close": func(s *rig.Store) string {
			s.Must(s.Close())
			return s.Dir
		},
		"power cut a second later": func(s *rig.Store) string {
			time.Sleep(time.Second)
			s.CutPower()
			return s.Dir
		},
		"Checkpoint": func(s *rig.Store) string {
			s.Must(s.Checkpoint(s.Ctx, "/copy"))
			return "/copy"
		},
		"Backup": func(s *rig.Store) string {
			_, err := s.Backup(s.Ctx, "/backup")
			s.Must(errors.Join(err, db.Restore(s.Ctx, "/backup", "/copy", db.Options{FS: s.Disk})))
			return "/copy"
		},
		"BackupTo": func(s *rig.Store) string {
			var stream bytes.Buffer
			_, err := s.BackupTo(s.Ctx, &stream)
			s.Must(errors.Join(err, db.RestoreFrom(s.Ctx, &stream, "/copy", db.Options{FS: s.Disk})))
			return "/copy"
		},
	}
	for ending, end := range endings {
		for name, sees := range sightings {
			t.Run(ending+"/"+name, func(t *testing.T) {
				var disk *memfs.FS
				var dir string
				rig.Run(t, db.Options{}, func(s *rig.Store) {
					s.Fill(10, 100, rig.KiB) // so that no merge finds the expired value worth dropping
					s.Must(s.Apply(s.Ctx, lease(rig.Key(0), time.Second)))
					s.Must(s.Apply(s.Ctx, lease(expired, 5*time.Second)))
					s.Must(s.Apply(s.Ctx, lease(live, 6*time.Second)))
					s.Reopen()
					time.Sleep(5*time.Second - time.Millisecond)
					s.Expect(!sees(s, s.DB, rig.Key(0)), "the first value did not expire")
					time.Sleep(time.Millisecond) // too soon for another save
					s.Expect(!sees(s, s.DB, expired), "the value did not expire")
					dir = end(s)
					disk = s.Disk.Clone()
				})
				rig.Run(t, db.Options{}, func(s *rig.Store) {
					_, err := db.Repair(s.Ctx, dir, "/repaired", db.Options{FS: disk})
					s.Must(err)
					for _, dir := range []string{dir, "/repaired"} {
						s := rig.Create(s.T, disk, dir, db.Options{})
						s.Expect(!sees(s, s.DB, expired), "%s: the expired value is back", dir)
						s.Expect(sees(s, s.DB, live), "%s: a value that never expired is gone", dir)
						s.Must(s.Apply(s.Ctx, lease(expired, time.Second)))
						s.Expect(sees(s, s.DB, expired), "%s: a new value expired at once", dir)
					}
				})
			})
		}
	}
}

// steppedClock is the bubble's clock, moved by an offset.
type steppedClock struct{ offset atomic.Int64 }

func (c *steppedClock) now() time.Time       { return time.Now().Add(time.Duration(c.offset.Load())) }
func (c *steppedClock) step(d time.Duration) { c.offset.Add(int64(d)) }

func withSteppedClock(t *testing.T, test func(*rig.Store, *steppedClock)) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		clock := new(steppedClock)
		s.Ctx = expiry.WithSource(s.Ctx, clock.now)
		s.Reopen()
		test(s, clock)
	})
}

func TestWrongJumpForward(t *testing.T) {
	const century = 100 * 365 * 24 * time.Hour
	for name, sees := range sightings {
		t.Run(name, func(t *testing.T) {
			withSteppedClock(t, func(s *rig.Store, clock *steppedClock) {
				before, after := rig.Key(1), rig.Key(2)
				s.Must(s.Apply(s.Ctx, lease(before, time.Hour)))
				snapshot, err := s.Snapshot()
				s.Must(err)
				clock.step(century)
				s.Expect(!sees(s, s.DB, before), "the value did not expire")
				clock.step(-century)
				s.Must(s.Apply(s.Ctx, lease(after, time.Minute)))
				check := func(when string) {
					s.Expect(!sees(s, s.DB, before), "%s: the expired value is back", when)
					s.Expect(sees(s, s.DB, after), "%s: the new value has expired", when)
					s.Must(s.Update(s.Ctx, func(txn *db.Txn) error {
						s.Expect(!sees(s, txn, before) && sees(s, txn, after), "%s: a transaction disagrees", when)
						return txn.Put(rig.Key(9), nil)
					}))
				}
				check("at once")
				s.CompactAll()
				check("after a merge")
				s.Expect(sees(s, snapshot, before), "the value expired in a snapshot from before the jump")
				s.Reopen()
				check("after Open")
				clock.step(time.Minute)
				s.Expect(!sees(s, s.DB, after), "the new value outlived its deadline")
			})
		})
	}
}

func TestTransactionConflictsWithExpiryThatTheClockHasUndone(t *testing.T) {
	withSteppedClock(t, func(s *rig.Store, clock *steppedClock) {
		key, sees := rig.Key(1), sightings["Get"]
		s.Must(s.Apply(s.Ctx, lease(key, time.Minute)))
		s.Is(s.Update(s.Ctx, func(txn *db.Txn) error {
			s.Expect(sees(s, txn, key), "the value is missing")
			clock.step(time.Hour)
			s.Expect(!sees(s, s.DB, key), "the value did not expire")
			clock.step(-time.Hour)
			return txn.Put(rig.Key(9), nil)
		}), db.ErrConflict)
	})
}

// A mark may name writes that a crash then loses. Their numbers go to new writes.
func TestMarksDoNotBindWritesAfterACrash(t *testing.T) {
	withSteppedClock(t, func(s *rig.Store, clock *steppedClock) {
		key, sees := rig.Key(1), sightings["Get"]
		s.Must(s.NoSync().Apply(s.Ctx, lease(key, time.Minute)))
		clock.step(time.Hour)
		s.Expect(!sees(s, s.DB, key), "the value did not expire")
		time.Sleep(10 * time.Millisecond) // the mark is saved, and the write is not
		clock.step(-time.Hour)
		s.CutPower()
		s.Open()
		s.Must(s.Apply(s.Ctx, lease(key, time.Minute)))
		s.Expect(sees(s, s.DB, key), "the new value expired at once")
		s.CutPower()
		s.Open()
		s.Expect(sees(s, s.DB, key), "the new value expired in a second crash")
	})
}

func TestSnapshotAfterAStepBackAgreesWithARunningMerge(t *testing.T) {
	withSteppedClock(t, func(s *rig.Store, clock *steppedClock) {
		key, sees := rig.Key(1), sightings["Get"]
		s.Must(s.Apply(s.Ctx, lease(key, time.Minute)))
		s.Flush()
		s.Delay(10 * time.Millisecond)
		clock.step(time.Hour)
		merged := make(chan error, 1)
		go func() { merged <- s.Compact(s.Ctx, nil, nil) }()
		time.Sleep(time.Millisecond)
		clock.step(-time.Hour)
		snapshot, err := s.Snapshot()
		s.Must(err)
		first := sightings["Scan"](s, snapshot, key)
		s.Must(<-merged)
		s.Expect(sees(s, snapshot, key) == first, "the snapshot changed")
	})
}
