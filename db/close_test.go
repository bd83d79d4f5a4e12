package db_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/tests/scenario/rig"
)

func readCalls(ctx context.Context, r db.Reader) map[string]func() error {
	key := rig.Key(1)
	return map[string]func() error{
		"Get":      func() error { _, err := r.Get(ctx, key); return err },
		"Has":      func() error { _, err := r.Has(ctx, key); return err },
		"Deadline": func() error { _, err := r.Deadline(ctx, key); return err },
		"GetMany":  func() error { _, err := r.GetMany(ctx, [][]byte{key, rig.Key(900)}); return err },
		"Scan":     func() error { return r.Scan(ctx, db.Range{}, func(_, _ []byte) bool { return true }) },
		"NewIterator": func() error {
			it, err := r.NewIterator(ctx, db.Range{})
			if err != nil {
				return err
			}
			for it.Prev() {
				it.Value()
			}
			return errors.Join(it.Err(), it.Close())
		},
	}
}

// writeCalls returns every call that changes d.
func writeCalls(ctx context.Context, d *db.DB) map[string]func() error {
	key, value := rig.Key(2), rig.Value(1, 8*rig.KiB)
	calls := map[string]func() error{
		"Compact":   func() error { return d.Compact(ctx, nil, nil) },
		"large Put": func() error { return d.Put(ctx, key, make([]byte, 300*rig.KiB)) },
		"Ingest": func() error {
			return d.Ingest(ctx, db.IngestOptions{}, func(in *db.Ingester) error { return in.Put(key, value) })
		},
	}
	for kind, w := range map[string]db.Writer{"": d, "NoSync ": d.NoSync()} {
		calls[kind+"Put"] = func() error { return w.Put(ctx, key, value) }
		calls[kind+"Delete"] = func() error { return w.Delete(ctx, key) }
		calls[kind+"DeleteRange"] = func() error { return w.DeleteRange(ctx, key, rig.Key(5)) }
		calls[kind+"Apply"] = func() error {
			var b db.Batch
			b.Put(key, value)
			return w.Apply(ctx, &b)
		}
		calls[kind+"Update"] = func() error { return w.Update(ctx, func(txn *db.Txn) error { return txn.Put(key, value) }) }
	}
	return calls
}

func everyCall(ctx context.Context, s *rig.Store) map[string]func() error {
	calls, copies := writeCalls(ctx, s.DB), 0
	maps.Copy(calls, readCalls(ctx, s.DB))
	calls["Estimate"] = func() error { _, err := s.Estimate(ctx, db.Range{Start: rig.Key(1), End: rig.Key(900)}); return err }
	calls["Sync"] = func() error { return s.Sync(ctx) }
	calls["Checkpoint"] = func() error { copies++; return s.Checkpoint(ctx, fmt.Sprint(s.Dir, "-copy", copies)) }
	return calls
}

func wantFromEach(s *rig.Store, handle string, calls map[string]func() error, want error) {
	s.T.Helper()
	for name, call := range calls {
		err := call()
		s.Expect(errors.Is(err, want), "%s: %s = %v, want %v", handle, name, err, want)
	}
}

func TestClosedHandles(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		s.Fill(0, 10, 100)
		s.Flush()
		var ended *db.Txn
		s.Must(s.Update(s.Ctx, func(txn *db.Txn) error { ended = txn; return nil }))
		wantFromEach(s, "ended transaction", readCalls(s.Ctx, ended), db.ErrClosed)
		s.Is(ended.Put(nil, nil), db.ErrClosed)
		var ingester *db.Ingester
		s.Must(s.Ingest(s.Ctx, db.IngestOptions{}, func(in *db.Ingester) error { ingester = in; return nil }))
		s.Is(ingester.Put(nil, nil), db.ErrClosed)
		released, err := s.Snapshot()
		s.Must(errors.Join(err, released.Close(), released.Close()))
		wantFromEach(s, "closed snapshot", readCalls(s.Ctx, released), db.ErrClosed)

		snapshot, err := s.Snapshot()
		s.Must(err)
		it, err := s.NewIterator(s.Ctx, db.Range{})
		s.Must(err)
		it.First()
		key, value := it.Key(), it.Value()
		s.Is(s.Update(s.Ctx, func(txn *db.Txn) error {
			s.Must(errors.Join(s.Close(), s.Close()))
			wantFromEach(s, "transaction", readCalls(s.Ctx, txn), db.ErrClosed)
			return txn.Put(nil, nil)
		}), db.ErrClosed)

		wantFromEach(s, "store", everyCall(s.Ctx, s), db.ErrClosed)
		wantFromEach(s, "snapshot", readCalls(s.Ctx, snapshot), db.ErrClosed)
		_, err = s.Snapshot()
		for _, err := range []error{err, s.Err(), s.SetBudget(ratelimit.Unlimited), it.Err()} {
			s.Is(err, db.ErrClosed)
		}
		s.Expect(!it.Next() && !it.Valid() && it.Key() == nil, "an iterator outlives its store")
		s.Expect(bytes.Equal(value, s.Want[string(key)]), "Close changed slices that an iterator had handed out")
		s.Expect(s.Stats().Writes.Commits > 0, "Stats lost its counters")
		s.Is(it.Close(), db.ErrClosed)
		s.Must(snapshot.Close())
	})
}

// closeWhileBusy returns how long Close takes while every call is being made, over and over.
func closeWhileBusy(s *rig.Store, after time.Duration) time.Duration {
	var callers sync.WaitGroup
	for name, call := range everyCall(s.Ctx, s) {
		callers.Go(func() {
			err := call()
			for ; err == nil; err = call() {
				time.Sleep(10 * time.Millisecond)
			}
			s.Expect(errors.Is(err, db.ErrClosed), "%s = %v", name, err)
		})
	}
	defer callers.Wait()
	time.Sleep(after)
	return rig.Time(func() { s.Is(s.Close(), nil) })
}

func TestCloseIsPromptDuringAnyActivity(t *testing.T) {
	for round := range 10 {
		rig.Run(t, db.Options{MemoryBytes: 2 * rig.MiB}, func(s *rig.Store) {
			s.Fill(0, 1000, 4*rig.KiB)
			s.Must(s.SetBudget(ratelimit.Budget{BytesPerSec: 2 * rig.MiB, IOPS: 500})) // a merge takes 4 s
			s.Delay(time.Millisecond)
			took := closeWhileBusy(s, time.Duration(round*round)*13*time.Millisecond)
			s.Expect(took < 2*time.Second, "round %d: Close took %v", round, took)
			s.Open()
			s.Expect(s.Count(db.Range{Start: rig.Key(5)}) == 995, "keys were lost")
		})
	}
}

func TestCloseLeaksNothingOnTheRealFileSystem(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	s := rig.Create(t, nil, filepath.Join(t.TempDir(), "store"), db.Options{MemoryBytes: 2 * rig.MiB})
	s.Fill(0, 1000, rig.KiB)
	closeWhileBusy(s, 100*time.Millisecond)
	descriptors, _ := filepath.Glob("/proc/self/fd/*") // none, except on Linux
	for _, fd := range descriptors {
		target, _ := os.Readlink(fd)
		s.Expect(!strings.HasPrefix(target, s.Dir), "%s is still open", target)
	}
}

func TestShutdownKeepsItsDeadline(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		s.Must(s.Write(s.NoSync(), s.Batch(0, 100, 100)))
		thaw := s.Hang(s.Disk)
		ctx, cancel := context.WithTimeout(s.Ctx, time.Second)
		defer cancel()
		took := rig.Time(func() { s.Is(s.Shutdown(ctx), context.DeadlineExceeded) })
		s.Expect(took == time.Second, "Shutdown took %v", took)
		s.Is(s.Err(), db.ErrClosed)
		s.Expect(s.Disk.Stats().Locks == 1, "the lock was dropped before closing had ended")
		thaw()
		s.Must(s.Shutdown(s.Ctx))
		s.CutPower()
		s.Open()
		s.Verify()
	})
}

func TestHungVolume(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: 2 * rig.MiB}, func(s *rig.Store) {
		s.Fill(0, 1000, rig.KiB)
		s.Reopen()
		s.Set(rig.Key(999), nil)
		thaw := s.Hang(s.Disk)
		goroutines := runtime.NumGoroutine()
		for range 30 {
			ctx, cancel := context.WithTimeout(s.Ctx, time.Second)
			var callers sync.WaitGroup
			for name, call := range everyCall(ctx, s) {
				callers.Go(func() {
					var err error
					took := rig.Time(func() { err = call() })
					mayPass := name == "Sync" || strings.HasPrefix(name, "NoSync")
					s.Expect(errors.Is(err, context.DeadlineExceeded) || mayPass && err == nil, "%s = %v", name, err)
					s.Expect(took <= time.Second+20*time.Millisecond, "%s took %v", name, took)
				})
			}
			callers.Wait()
			cancel()
		}
		synctest.Wait()
		s.Expect(runtime.NumGoroutine() < goroutines+20, "goroutines grew from %d to %d", goroutines, runtime.NumGoroutine())
		s.Logged("stalled")
		thaw()
		s.Erase(rig.Key(2), rig.Key(5)) // whatever became of the uncertain writes
		s.Fill(500, 1500, rig.KiB)
		s.Settle()
		s.Logged("answering again")
		s.Verify()
	})
}
