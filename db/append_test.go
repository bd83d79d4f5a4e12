package db_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/internal/expiry"
	"github.com/sluice/sluice/tests/scenario/rig"
)

var logRange = db.Prefix([]byte("log/"))

func appendOne(ctx context.Context, w db.Writer, prefix string, value []byte) error {
	var b db.Batch
	b.Append([]byte(prefix), value)
	return w.Apply(ctx, &b)
}

type logEntry struct{ key, value string }

// readLog returns the entries after a key, or all of them after the empty one.
func readLog(ctx context.Context, r db.Reader, after string) (entries []logEntry, err error) {
	rest := logRange
	if after != "" {
		rest.Start = append([]byte(after), 0)
	}
	err = r.Scan(ctx, rest, func(key, value []byte) bool {
		entries = append(entries, logEntry{string(key), string(value[:min(len(value), 20)])})
		return true
	})
	return entries, err
}

func wholeLog(s *rig.Store) []logEntry {
	s.T.Helper()
	entries, err := readLog(s.Ctx, s, "")
	s.Must(err)
	return entries
}

func TestAppendsTakeTheirPlaceInABatch(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: 4 * rig.MiB}, func(s *rig.Store) {
		for _, padding := range []int{0, 5 * rig.KiB, rig.MiB} { // the second is compressed, and the third goes straight to tables
			var b db.Batch
			b.Append([]byte("log/"), []byte("deleted"))
			b.DeleteRange(logRange.Start, logRange.End)
			b.Append([]byte("log/"), []byte("first"))
			b.Put([]byte("padding"), make([]byte, padding))
			b.Append([]byte("log/"), []byte("second"))
			asBuilt := fmt.Sprint(slices.Collect(b.All()))

			s.Must(s.Apply(s.Ctx, &b))
			once := wholeLog(s)
			s.Must(s.Apply(s.Ctx, &b))
			twice := wholeLog(s)
			if len(once) != 2 || len(twice) != 2 {
				t.Fatalf("the log holds %q, and then %q", once, twice)
			}
			s.Expect(once[0].value == "first" && once[1].value == "second" && len(once[0].key) == len("log/")+8, "the log holds %q", once)
			s.Expect(twice[0].key > once[1].key, "%q came after %q", twice, once)
			s.Expect(fmt.Sprint(slices.Collect(b.All())) == asBuilt, "Apply changed the batch")
		}
	})
}

func TestBatchListsItsAppends(t *testing.T) {
	var b db.Batch
	b.Append([]byte("stale/"), nil)
	b.Reset()
	b.Put([]byte("12345678"), nil)
	b.Append([]byte("log/"), []byte("value"))
	ops := slices.Collect(b.All())
	if ops[0].Kind != db.OpPut || ops[1].Kind != db.OpAppend || string(ops[1].Key) != "log/" || string(ops[1].Value) != "value" {
		t.Errorf("the batch lists %+v", ops)
	}
}

func TestAppendRefusesAPrefixThatLeavesNoRoom(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		longest := bytes.Repeat([]byte("p"), db.MaxKeyBytes-8)
		s.Is(appendOne(s.Ctx, s.DB, string(longest), nil), nil)
		s.Is(appendOne(s.Ctx, s.DB, string(longest)+"p", nil), db.ErrTooLarge, "prefix")
		s.Is(s.Update(s.Ctx, func(txn *db.Txn) error { return txn.Append(append(longest, 'p'), nil) }), db.ErrTooLarge, "prefix")
		s.Is(appendOne(s.Ctx, s.DB, "", nil), nil)
		s.Expect(s.Count(db.Range{}) == 2, "the store holds %d keys", s.Count(db.Range{}))
	})
}

func TestAppendConflictsWithATransactionThatScannedTheLog(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		s.Must(appendOne(s.Ctx, s.DB, "log/", nil))
		last, txn := wholeLog(s)[0].key, begin(s)
		_, err := readLog(s.Ctx, txn, last)
		s.Must(errors.Join(err, txn.Put([]byte("the log has one entry"), nil), appendOne(s.Ctx, s.DB, "log/", nil)))
		s.Is(txn.Commit(s.Ctx), db.ErrConflict)
	})
}

// The clock steps back at each Open, so only the manifest can keep the numbers rising.
func TestAppendNumbersNeverComeBack(t *testing.T) {
	moveTo := func(s *rig.Store, dir string, err error) {
		s.Must(errors.Join(err, s.Close()))
		s.Dir = dir
	}
	for name, interrupt := range map[string]func(*rig.Store){
		"close":      func(s *rig.Store) { s.Must(s.Close()) },
		"kill":       (*rig.Store).Kill,
		"power cut":  (*rig.Store).CutPower,
		"checkpoint": func(s *rig.Store) { moveTo(s, "/copy", s.Checkpoint(s.Ctx, "/copy")) },
		"backup": func(s *rig.Store) {
			_, err := s.Backup(s.Ctx, "/backup")
			moveTo(s, "/copy", errors.Join(err, db.Restore(s.Ctx, "/backup", "/copy", s.Opts)))
		},
		"repair": func(s *rig.Store) {
			s.Kill()
			s.Opts.FS = s.Disk
			_, err := db.Repair(s.Ctx, s.Dir, "/copy", s.Opts)
			s.Must(err)
			s.Dir = "/copy"
		},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, db.Options{}, func(s *rig.Store) {
				s.Must(appendOne(s.Ctx, s.NoSync(), "log/", nil))
				seen := wholeLog(s)[0].key
				interrupt(s)
				s.Ctx = expiry.WithSource(s.Ctx, func() time.Time { return time.Now().Add(-time.Hour) })
				s.Open()
				s.Must(appendOne(s.Ctx, s.DB, "log/", []byte("later")))
				entries, err := readLog(s.Ctx, s, seen)
				s.Expect(len(entries) == 1, "after the key that was seen come %q, %v", entries, err)
			})
		})
	}
}

func TestAppendsFollowThoseCopiedFromAnotherStore(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		s.Must(appendOne(s.Ctx, s.DB, "log/", []byte("old")))
		old := wholeLog(s)[0]
		time.Sleep(time.Millisecond)
		other := rig.New(s.T, db.Options{})
		other.Set([]byte(old.key), []byte(old.value))
		s.Must(appendOne(s.Ctx, other.DB, "log/", []byte("new")))
		s.Expect(wholeLog(other)[1].value == "new", "the log is %q", wholeLog(other))
	})
}

func TestFirstAppendCanLeaveAHungVolume(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		thaw := s.Hang(s.Disk)
		ctx, cancel := context.WithTimeout(s.Ctx, time.Second)
		defer cancel()
		err := appendOne(ctx, s.NoSync(), "log/", nil)
		s.Expect(errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, db.ErrUncertain), "Apply = %v", err)
		s.Must(s.Write(s.NoSync(), s.Batch(0, 1, 10))) // other writes do not wait for it
		thaw()
		s.Reopen()
		s.Verify()
	})
}

// follow adds the log's entries to seen, as they come, until the store closes.
func follow(s *rig.Store, store *db.DB, seen *[]logEntry) {
	changed, err := store.Watch(s.Ctx, logRange)
	for open := err == nil; open; _, open = <-changed {
		last := ""
		if n := len(*seen); n > 0 {
			last = (*seen)[n-1].key
		}
		entries, _ := readLog(s.Ctx, store, last) // it fails once the power is cut
		*seen = append(*seen, entries...)
	}
}

func TestFollowerMissesAndRepeatsNothingThroughCrashes(t *testing.T) {
	const appenders, lives = 100, 6
	rig.Run(t, db.Options{MemoryBytes: 4 * rig.MiB}, func(s *rig.Store) {
		var seen []logEntry
		var acknowledged sync.Map
		for life := range lives {
			s.Delay(300 * time.Microsecond)
			store := s.DB
			var follower sync.WaitGroup
			follower.Go(func() { follow(s, store, &seen) })
			stop := rig.Repeat(appenders, func(worker, round int) {
				name := fmt.Sprintf("%6d %6d %6d", life, worker, round)
				value, durable := []byte(name), worker%2 == 0 && life%3 != 0
				if worker == 1 && round == 2 { // straight to tables, while the rest go on
					value = append(value, make([]byte, rig.MiB)...)
				}
				w := store.NoSync()
				if durable {
					w = store
				}
				if appendOne(s.Ctx, w, "log/", value) == nil && durable {
					acknowledged.Store(name, nil)
				}
				time.Sleep(time.Duration(1+worker%7) * time.Millisecond)
			})
			time.Sleep(60 * time.Millisecond)
			if life == lives-1 {
				stop()
				time.Sleep(time.Millisecond) // signals alone must bring the follower to the end
				s.Must(s.Close())
			} else {
				s.CutPower()
				stop()
			}
			follower.Wait()
			s.Open()
		}

		times := map[string]int{}
		for _, e := range seen {
			times[e.value]++
			s.Expect(times[e.value] == 1, "the follower saw %q again", e.value)
		}
		kept := wholeLog(s)
		for _, e := range kept {
			s.Expect(times[e.value] == 1, "the follower missed %q", e.value)
			acknowledged.Delete(e.value)
		}
		for name := range acknowledged.Range {
			t.Errorf("%q was durable, and is gone", name)
		}
		s.Expect(len(kept) > appenders*lives && len(seen) > len(kept), "%d entries were seen and %d kept, so no crash lost any", len(seen), len(kept))
	})
}
