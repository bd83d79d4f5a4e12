package db_test

import (
	"bytes"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/tests/scenario/rig"
)

// pausedRead begins to read all of r, and stops after some keys. Its finish reads the rest, and checks all that it saw.
type pausedRead func(s *rig.Store, r db.Reader, after int) (finish func())

// expectation checks the entries of one scan against the store as it is now.
type expectation struct {
	s    *rig.Store
	want map[string][]byte
	left []string
}

func expectAll(s *rig.Store, reverse bool) *expectation {
	e := &expectation{s, maps.Clone(s.Want), slices.Sorted(maps.Keys(s.Want))}
	if reverse {
		slices.Reverse(e.left)
	}
	return e
}

func (e *expectation) see(key, value []byte) bool {
	if len(e.left) == 0 || string(key) != e.left[0] || !bytes.Equal(value, e.want[e.left[0]]) {
		e.s.T.Errorf("with %d keys to go, an unexpected key %q or its value", len(e.left), key)
		return false
	}
	e.left = e.left[1:]
	return true
}

func (e *expectation) end(err error) {
	e.s.Expect(err == nil && len(e.left) == 0, "the scan ended with %d keys to go: %v", len(e.left), err)
}

func pausedIterator(reverse bool) pausedRead {
	return func(s *rig.Store, r db.Reader, after int) func() {
		it, expected := newIterator(s, r), expectAll(s, reverse)
		move := it.Next
		if reverse {
			move = it.Prev
		}
		for ; after > 0 && move(); after-- {
			if after > 1 {
				expected.see(it.Key(), it.Value())
			}
		}
		return func() {
			if it.Valid() { // its value is first asked for only now
				expected.see(it.Key(), it.Value())
			}
			for move() && expected.see(it.Key(), it.Value()) {
			}
			expected.end(it.Close())
		}
	}
}

func pausedScan(s *rig.Store, r db.Reader, after int) func() {
	expected, resume := expectAll(s, false), make(chan struct{})
	var scan sync.WaitGroup
	scan.Go(func() {
		expected.end(r.Scan(s.Ctx, db.Range{}, func(key, value []byte) bool {
			if after--; after <= 0 {
				<-resume
			}
			return expected.see(key, value)
		}))
	})
	synctest.Wait()
	return func() {
		close(resume)
		scan.Wait()
	}
}

func throughClosedSnapshot(read pausedRead) pausedRead {
	return func(s *rig.Store, _ db.Reader, after int) func() {
		snapshot, err := s.Snapshot()
		s.Must(err)
		defer func() { s.Must(snapshot.Close()) }()
		return read(s, snapshot, after)
	}
}

func throughTransaction(read pausedRead) pausedRead {
	return func(s *rig.Store, _ db.Reader, after int) func() {
		paused, resume := make(chan struct{}), make(chan struct{})
		var update sync.WaitGroup
		update.Go(func() {
			s.Is(s.Update(s.Ctx, func(txn *db.Txn) error {
				finish := read(s, txn, after)
				s.Is(txn.Put(rig.Key(999_999), nil), nil) // which an iterator that is already open does not see
				close(paused)
				<-resume
				finish()
				return errAbandoned
			}), errAbandoned)
		})
		<-paused
		return func() {
			close(resume)
			update.Wait()
		}
	}
}

var pausedReads = map[string]pausedRead{
	"forward":     pausedIterator(false),
	"backward":    pausedIterator(true),
	"scan":        pausedScan,
	"snapshot":    throughClosedSnapshot(pausedIterator(false)),
	"transaction": throughTransaction(pausedIterator(false)),
}

func TestOpenIteratorsLeaveTheMemoryToOthers(t *testing.T) {
	const memory, hotKeys, roundKeys = 8 * rig.MiB, 200, 900
	// run writes an eighth of the memory eight times, and starts a read after each.
	run := func(t *testing.T, read pausedRead) (hotReads int64, writing time.Duration) {
		opts := db.Options{MemoryBytes: memory, Budget: ratelimit.Budget{BytesPerSec: 20 * rig.MiB, IOPS: 1000}}
		rig.Run(t, opts, func(s *rig.Store) {
			s.Fill(0, 2000, rig.KiB)
			var finishes []func()
			for round := range 8 {
				for n := 2000 + round*roundKeys; n < 2000+(round+1)*roundKeys; n += 10 {
					s.Must(s.Write(s.NoSync(), s.Batch(n, n+10, rig.KiB)))
				}
				finishes = append(finishes, read(s, s.DB, 1))
				s.Flush()
			}
			s.Settle()
			hot := spacedKeys(0, hotKeys, 10)
			getEach(s, hot)
			getEach(s, hot)
			hotReads = s.Cost(func() { getEach(s, hot) }).Reads
			writing = rig.Time(func() { s.Fill(20_000, 26_000, rig.KiB) })
			m := s.Stats().Memory
			s.Expect(m.IndexBytes+m.BlockBytes+m.RecordBytes > memory/4, "the caches are crowded out: %+v", m)
			for _, finish := range finishes {
				finish()
			}
		})
		return hotReads, writing
	}
	_, alone := run(t, func(*rig.Store, db.Reader, int) func() { return func() {} })
	for _, name := range []string{"forward", "scan", "snapshot", "transaction"} {
		t.Run(name, func(t *testing.T) {
			hotReads, writing := run(t, pausedReads[name])
			t.Logf("%d reads for %d hot keys; writing took %v, and alone %v", hotReads, hotKeys, writing, alone)
			if hotReads > 0 || writing > alone*3/2 {
				t.Error("the open reads slow the store")
			}
		})
	}
}

func TestPausedReadSeesItsMomentWhateverFollows(t *testing.T) {
	for name, read := range pausedReads {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, db.Options{MemoryBytes: 16 * rig.MiB}, func(s *rig.Store) {
				s.Fill(0, 300, 100)
				s.Flush()
				s.Fill(100, 400, 100)
				s.Erase(rig.Key(50), rig.Key(150))
				s.Set(nil, []byte("the empty key"))
				var leases db.Batch
				leases.PutTTL(rig.Key(200), []byte("expires"), time.Second)
				s.Must(s.Write(s.DB, &leases))
				var finishes []func()
				for _, after := range []int{0, 1, 2, 60, 299, 300} {
					finishes = append(finishes, read(s, s.DB, after))
				}
				s.Fill(0, 500, 100) // in the same memtable
				s.Erase(rig.Key(250), nil)
				time.Sleep(2 * time.Second)
				s.Flush()
				s.Erase(nil, nil)
				s.CompactAll()
				for _, finish := range finishes {
					finish()
				}
				s.Settle()
				s.Expect(s.TableBytes(s.Dir) == 0, "%d bytes of tables outlive the reads", s.TableBytes(s.Dir))
			})
		})
	}
}
