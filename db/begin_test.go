package db_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/tests/scenario/rig"
)

func begin(s *rig.Store) *db.Txn {
	s.T.Helper()
	txn, err := s.Begin(s.Ctx)
	s.Must(err)
	return txn
}

// everyTxnCall returns the error of each call but Discard.
func everyTxnCall(ctx context.Context, txn *db.Txn) []error {
	key := []byte("key")
	_, get := txn.Get(ctx, key)
	_, has := txn.Has(ctx, key)
	_, deadline := txn.Deadline(ctx, key)
	_, many := txn.GetMany(ctx, [][]byte{key})
	_, iterator := txn.NewIterator(ctx, db.Range{})
	return []error{
		get, has, deadline, many, iterator, txn.Scan(ctx, db.Range{}, func(_, _ []byte) bool { return true }),
		txn.Put(key, nil), txn.PutTTL(key, nil, time.Hour), txn.PutUntil(key, nil, time.Time{}),
		txn.Delete(key), txn.DeleteRange(nil, nil), txn.Add(key, 1), txn.Append(key, nil), txn.Commit(ctx),
	}
}

func TestEndedTransactionRefusesEveryCall(t *testing.T) {
	cases := map[string]func(s *rig.Store, txn *db.Txn, cancel func()){
		"committed": func(s *rig.Store, txn *db.Txn, _ func()) {
			s.Must(txn.Commit(s.Ctx))
			s.Want["mine"] = []byte("value")
		},
		"discarded": func(_ *rig.Store, txn *db.Txn, _ func()) { txn.Discard() },
		"cancelled": func(_ *rig.Store, _ *db.Txn, cancel func()) { cancel() },
		"beaten": func(s *rig.Store, txn *db.Txn, _ func()) {
			s.Set([]byte("read"), nil)
			s.Is(txn.Commit(s.Ctx), db.ErrConflict)
		},
		"refused": func(s *rig.Store, txn *db.Txn, _ func()) {
			s.Is(txn.DeleteRange(make([]byte, 2*db.MaxKeyBytes), nil), db.ErrTooLarge)
			s.Is(txn.Commit(s.Ctx), db.ErrTooLarge, "range bound")
		},
	}
	for name, end := range cases {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, db.Options{}, func(s *rig.Store) {
				ctx, cancel := context.WithCancel(s.Ctx)
				defer cancel()
				txn, err := s.Begin(ctx)
				s.Must(err)
				_, err = txn.Has(ctx, []byte("read"))
				s.Must(errors.Join(err, txn.Put([]byte("mine"), []byte("value"))))
				s.Verify()

				end(s, txn, cancel)
				for _, err := range everyTxnCall(s.Ctx, txn) {
					s.Is(err, db.ErrTxnDone)
					s.Is(err, db.ErrClosed)
				}
				txn.Discard()
				s.CutPower()
				s.Open()
				s.Verify()
			})
		})
	}
}

func TestEndOfContextReleasesATransaction(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: 4 * rig.MiB}, func(s *rig.Store) {
		s.Fill(0, 200, rig.KiB)
		s.Flush()
		ctx, cancel := context.WithCancel(s.Ctx)
		txn, err := s.Begin(ctx)
		s.Must(err)
		it, err := txn.NewIterator(s.Ctx, db.Range{})
		s.Must(err)
		cancel()
		synctest.Wait()
		s.Is(it.Err(), db.ErrClosed)
		s.Erase(nil, nil)
		s.CompactAll()
		s.Expect(s.TableBytes(s.Dir) == 0, "something still holds %d bytes of tables", s.TableBytes(s.Dir))
		s.Is(txn.Commit(s.Ctx), context.Canceled)
	})
}

func TestTransactionOnAClosedOrReadOnlyStore(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		txn, closed := begin(s), s.DB
		s.Opts.ReadOnly = true
		s.Reopen()
		for _, err := range everyTxnCall(s.Ctx, txn) {
			s.Is(err, db.ErrClosed)
		}
		_, err := closed.Begin(s.Ctx)
		s.Is(err, db.ErrClosed)
		_, err = s.Begin(s.Ctx)
		s.Is(err, db.ErrReadOnly)
	})
}

func TestUpdateEndsItsOwnTransaction(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		s.Is(s.Update(s.Ctx, func(txn *db.Txn) error {
			return errors.Join(txn.Put([]byte("key"), nil), txn.Commit(s.Ctx))
		}), errors.ErrUnsupported, "Commit inside Update")
		s.Is(s.Update(s.Ctx, func(txn *db.Txn) error {
			defer txn.Discard()
			return txn.Put([]byte("key"), nil)
		}), db.ErrTxnDone)
		s.Verify()
	})
}

func TestCommitInsideAScanAllowsForThatScan(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		s.Set(rig.Key(1), nil)
		txn := begin(s)
		s.Must(txn.Scan(s.Ctx, db.Range{}, func(key, _ []byte) bool {
			s.Set(key, []byte("rival"))
			s.Must(txn.Put(key, []byte("mine")))
			s.Is(txn.Commit(s.Ctx), db.ErrConflict)
			return false
		}))
		s.Verify()
	})
}

func TestBlindWritesOfATransactionDoNotConflict(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		txn := begin(s)
		s.Must(errors.Join(txn.DeleteRange(rig.Key(0), rig.Key(9)), txn.Append([]byte("log/"), nil)))
		_, err := txn.Get(s.Ctx, rig.Key(5))
		s.Is(err, db.ErrNotFound)
		s.Set(rig.Key(5), nil)
		s.Must(appendOne(s.Ctx, s.DB, "log/", nil))
		s.Must(txn.Commit(s.Ctx))
		s.Expect(s.Count(db.Prefix([]byte("key"))) == 0 && s.Count(db.Prefix([]byte("log/"))) == 2, "the writes were not made as of the commit")
	})
}

// It has more to check than is done under the commit lock.
func TestLongTransactionFindsItsOneConflict(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		for read, want := range map[int]error{700: db.ErrConflict, 5000: nil} {
			txn := begin(s)
			_, err := txn.Has(s.Ctx, rig.Key(read))
			s.Must(errors.Join(err, txn.Put([]byte("mine"), nil)))
			s.Fill(0, 1000, 100)
			s.Is(txn.Commit(s.Ctx), want)
		}
	})
}

func TestAddConflictsOnlyIfTheTransactionReadsItsKey(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		blind, reading := begin(s), begin(s)
		s.Must(errors.Join(blind.Add(hotKey, 1), reading.Add(hotKey, 10), s.Add(s.Ctx, hotKey, 100)))
		seen, err := readHot(s.Ctx, reading)
		s.Expect(seen == 10, "the transaction sees %d, %v", seen, err)
		s.Is(reading.Commit(s.Ctx), db.ErrConflict)
		s.Is(blind.Commit(s.Ctx), nil)
		total, err := readHot(s.Ctx, s)
		s.Expect(total == 101, "the total is %d, %v", total, err)
	})
}

func TestAddInATransactionHappensAtItsCommit(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		for pause, want := range map[time.Duration]int64{0: 7, time.Minute: 2} {
			txn := begin(s)
			s.Must(errors.Join(txn.PutTTL(hotKey, []byte{5}, time.Second), txn.Add(hotKey, 1), txn.Add(hotKey, 1)))
			time.Sleep(pause)
			s.Must(txn.Commit(s.Ctx))
			total, err := readHot(s.Ctx, s)
			s.Expect(total == want, "after %v the total is %d, %v", pause, total, err)
		}
	})
}
