package db_test

import (
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/tests/scenario/rig"
	"github.com/sluice/sluice/vfs/memfs"
)

var (
	hotKey  = []byte("hot")
	gp3Rate = ratelimit.Budget{BytesPerSec: 125 << 20, IOPS: 3000}
)

func readHot(ctx context.Context, r db.Reader) (int64, error) {
	value, err := r.Get(ctx, hotKey)
	if err == db.ErrNotFound {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	return int64(binary.LittleEndian.Uint64(value)), nil
}

// incrementHot returns the value that it wrote.
func incrementHot(ctx context.Context, w db.Writer) (n int64, err error) {
	for err = db.ErrConflict; err == db.ErrConflict; {
		err = w.Update(ctx, func(txn *db.Txn) (err error) {
			n, err = readHot(ctx, txn)
			n++
			return errors.Join(err, txn.Put(hotKey, binary.LittleEndian.AppendUint64(nil, uint64(n))))
		})
	}
	return n, err
}

func TestTransactionsOnAHotKeyShareLogWrites(t *testing.T) {
	const writers, each = 100, 50
	rig.Run(t, db.Options{Budget: gp3Rate}, func(s *rig.Store) {
		s.Set([]byte("makes the log"), nil)
		s.Delay(time.Millisecond)
		before := s.Stats().Writes.LogWrites
		var group sync.WaitGroup
		for range writers {
			group.Go(func() {
				for range each {
					_, err := incrementHot(s.Ctx, s.DB)
					s.Is(err, nil)
				}
			})
		}
		group.Wait()
		total, err := readHot(s.Ctx, s)
		s.Expect(total == writers*each, "the total is %d, %v", total, err)
		logWrites := s.Stats().Writes.LogWrites - before
		s.Expect(total/logWrites >= writers/4, "%d commits took %d log writes", total, logWrites)
	})
}

func TestHotKeyKeepsWhatAnyoneWasToldThroughPowerCuts(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: 4 * rig.MiB}, func(s *rig.Store) {
		for cut := range 20 {
			s.Delay(time.Millisecond)
			var told sync.Map
			var written atomic.Int64
			store := s.DB
			stop := rig.Repeat(20, func(worker, _ int) {
				var n int64
				var err error
				switch worker {
				case 0:
					n, err = readHot(s.Ctx, store)
				case 1:
					err = store.NoSync().Update(s.Ctx, func(txn *db.Txn) (err error) { n, err = readHot(s.Ctx, txn); return err })
				default:
					if n, err = incrementHot(s.Ctx, store); err == nil {
						written.Add(1)
						_, twice := told.Swap(-n, nil)
						s.Expect(!twice, "two transactions wrote %d", n)
					}
				}
				if err == nil {
					told.Store(n, nil)
				}
				time.Sleep(time.Duration(1+worker) * 20 * time.Microsecond)
			})
			time.Sleep(30*time.Millisecond + time.Duration(cut)*130*time.Microsecond)
			s.NewValue(0) // for another kind of cut
			s.CutPower()
			stop()
			s.Open()
			kept, err := readHot(s.Ctx, s)
			s.Must(err)
			s.Expect(written.Load() > 0, "nothing was committed")
			for n := range told.Range {
				s.Expect(n.(int64) <= kept, "someone was told of %d, and %d survived", n, kept)
			}
		}
	})
}

// hideCommit starts a durable write that waits for the log until thaw is called.
func hideCommit(s *rig.Store, b *db.Batch) (thaw func()) {
	s.Set([]byte("makes the log"), nil)
	thawDisk := s.Hang(s.Disk)
	var writer sync.WaitGroup
	writer.Go(func() { s.Is(s.Apply(s.Ctx, b), nil) })
	synctest.Wait()
	return func() {
		thawDisk()
		writer.Wait()
		s.Expected(b)
	}
}

func TestOnlyTransactionsSeeACommitThatWaitsForItsSync(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		s.Fill(0, 10, 10)
		b := s.Batch(20, 21, 10)
		b.DeleteRange(rig.Key(2), rig.Key(5))
		thaw := hideCommit(s, b)
		s.Verify()
		snapshot, err := s.Snapshot()
		s.Must(err)
		s.VerifyReader(snapshot, s.Want)

		ahead := rig.Store{Want: maps.Clone(s.Want)}
		ahead.Expected(b)
		txn := begin(s)
		s.VerifyReader(txn, ahead.Want)
		txn.Discard()

		ask := func(w db.Writer, n int, outcome error) error {
			ctx, cancel := context.WithTimeout(s.Ctx, time.Second)
			defer cancel()
			return w.Update(ctx, func(txn *db.Txn) error {
				_, err := txn.Has(ctx, rig.Key(n))
				s.Must(err)
				return outcome
			})
		}
		for _, n := range []int{3, 20} {
			s.Is(ask(s.NoSync(), n, nil), context.DeadlineExceeded)
			s.Is(ask(s.DB, n, nil), context.DeadlineExceeded)
			s.Expect(!errors.Is(ask(s.DB, n, errAbandoned), errAbandoned), "an error that rests on a hidden commit was returned")
		}
		s.Is(ask(s.NoSync(), 7, nil), nil) // the hidden commit does not touch this key
		s.Is(ask(s.DB, 7, errAbandoned), errAbandoned)
		thaw()
		s.Verify()
	})
}

func TestTransactionFallsWithTheCommitThatItBuiltOn(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		s.Set([]byte("makes the log"), nil)
		s.Hook(func(op memfs.Op) (f memfs.Fault) {
			if op.Kind == memfs.OpWrite {
				f.Delay, f.Err = time.Second, memfs.ErrInjected
			}
			return f
		})
		var group sync.WaitGroup
		for i := range int64(3) {
			group.Go(func() {
				n, err := incrementHot(s.Ctx, s.DB)
				s.Is(err, db.ErrUncertain)
				s.Expect(n == i+1, "transaction %d wrote %d", i+1, n)
			})
			synctest.Wait()
		}
		group.Wait()
		s.Verify()
		s.VerifyReader(begin(s), s.Want)
	})
}

// The transaction's snapshot is older than the other by the clock, and newer in the order of writes.
func TestMergesKeepWhatATransactionSawEarly(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		s.Fill(0, 10, 10)
		s.Flush()
		b := new(db.Batch)
		b.DeleteRange(rig.Key(0), rig.Key(10))
		b.Put(rig.Key(3), []byte("second"))
		thaw := hideCommit(s, b)
		txn, before := begin(s), maps.Clone(s.Want)
		snapshot, err := s.Snapshot()
		s.Must(err)
		thaw()
		early := maps.Clone(s.Want)
		s.Fill(0, 10, 10)
		s.Flush()
		s.CompactAll()
		s.VerifyReader(txn, early)
		s.VerifyReader(snapshot, before)
		s.Verify()
	})
}
