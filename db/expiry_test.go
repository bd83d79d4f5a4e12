package db_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/tests/scenario/rig"
)

// sightings are the ways to learn whether a key has a value.
var sightings = map[string]func(*rig.Store, db.Reader, []byte) bool{
	"Get": func(s *rig.Store, r db.Reader, key []byte) bool {
		_, err := r.Get(s.Ctx, key)
		return err == nil
	},
	"Has": func(s *rig.Store, r db.Reader, key []byte) bool {
		has, _ := r.Has(s.Ctx, key)
		return has
	},
	"Deadline": func(s *rig.Store, r db.Reader, key []byte) bool {
		_, err := r.Deadline(s.Ctx, key)
		return err == nil
	},
	"GetMany": func(s *rig.Store, r db.Reader, key []byte) bool {
		values, err := r.GetMany(s.Ctx, [][]byte{key})
		return err == nil && values[0] != nil
	},
	"Scan":         scanSighting(false),
	"reverse Scan": scanSighting(true),
}

func scanSighting(reverse bool) func(*rig.Store, db.Reader, []byte) bool {
	return func(s *rig.Store, r db.Reader, key []byte) (seen bool) {
		span := db.Prefix(key)
		span.Reverse = reverse
		err := r.Scan(s.Ctx, span, func(_, _ []byte) bool { seen = true; return true })
		return seen && err == nil
	}
}

func lease(key []byte, ttl time.Duration) *db.Batch {
	var b db.Batch
	b.PutTTL(key, []byte("held"), ttl)
	return &b
}

func TestKeyRenewedDuringSlowReadIsNeverMissing(t *testing.T) {
	for name, sees := range sightings {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, db.Options{}, func(s *rig.Store) {
				key := rig.Key(1)
				s.Must(s.Apply(s.Ctx, lease(key, time.Second)))
				s.Reopen()
				thaw, seen := s.Hang(s.Disk), make(chan bool, 1)
				go func() { seen <- sees(s, s.DB, key) }()
				synctest.Wait()
				s.Expect(len(seen) == 0, "the read did not wait for the disk")
				s.Must(s.NoSync().Apply(s.Ctx, lease(key, time.Hour)))
				time.Sleep(2 * time.Second)
				thaw()
				s.Expect(<-seen, "the key was missing, though it had a value at every moment")
			})
		})
	}
}

func TestTransactionConflictsWithExpiryOfWhatItRead(t *testing.T) {
	cases := []struct {
		name string
		read int
		took time.Duration
		want error
	}{
		{"expired meanwhile", 1, time.Minute, db.ErrConflict},
		{"still live", 1, time.Minute - 1, nil},
		{"expired before", 2, time.Hour, nil},
		{"renewed before", 3, time.Hour, nil},
	}
	for name, sees := range sightings {
		for _, c := range cases {
			t.Run(name+"/"+c.name, func(t *testing.T) {
				rig.Run(t, db.Options{}, func(s *rig.Store) {
					s.Must(s.Apply(s.Ctx, lease(rig.Key(1), time.Minute)))
					s.Must(s.Apply(s.Ctx, lease(rig.Key(2), 0)))
					s.Must(s.Apply(s.Ctx, lease(rig.Key(3), time.Minute)))
					s.Flush()
					s.Set(rig.Key(3), nil)
					deadline, err := s.Deadline(s.Ctx, rig.Key(1))
					s.Must(err)
					err = s.Update(s.Ctx, func(txn *db.Txn) error {
						sees(s, txn, rig.Key(c.read))
						time.Sleep(time.Until(deadline) - time.Minute + c.took)
						return txn.Put(rig.Key(9), nil)
					})
					s.Expect(err == c.want, "Update = %v, want %v", err, c.want)
				})
			})
		}
	}
}
