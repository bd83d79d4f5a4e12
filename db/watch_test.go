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

func watch(s *rig.Store, r db.Range) <-chan struct{} {
	s.T.Helper()
	changed, err := s.Watch(s.Ctx, r)
	s.Must(err)
	return changed
}

// signalled takes a signal, if there is one.
func signalled(changed <-chan struct{}) bool {
	select {
	case _, open := <-changed:
		return open
	default:
		return false
	}
}

func TestWatchSignalsEveryKindOfWrite(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: 4 * rig.MiB}, func(s *rig.Store) {
		ingest := func(replace *db.Range, keys ...[]byte) error {
			return s.Ingest(s.Ctx, db.IngestOptions{Replace: replace}, func(in *db.Ingester) (err error) {
				for _, key := range keys {
					err = errors.Join(err, in.Put(key, nil))
				}
				return err
			})
		}
		changed := watch(s, db.Range{Start: rig.Key(10), End: rig.Key(20)})
		for name, write := range map[string]func(n int) error{
			"put":          func(n int) error { return s.Put(s.Ctx, rig.Key(n), nil) },
			"NoSync put":   func(n int) error { return s.NoSync().Put(s.Ctx, rig.Key(n), nil) },
			"delete":       func(n int) error { return s.Delete(s.Ctx, rig.Key(n)) },
			"range delete": func(n int) error { return s.DeleteRange(s.Ctx, rig.Key(n), rig.Key(n+1)) },
			"append":       func(n int) error { return appendOne(s.Ctx, s.DB, string(rig.Key(n)), nil) },
			"transaction":  func(n int) error { return s.Update(s.Ctx, func(txn *db.Txn) error { return txn.Put(rig.Key(n), nil) }) },
			"large batch":  func(n int) error { return s.Put(s.Ctx, rig.Key(n), make([]byte, 256*rig.KiB)) },
			"ingest":       func(n int) error { return ingest(nil, rig.Key(n)) },
			"replace":      func(n int) error { return ingest(&db.Range{Start: rig.Key(n), End: rig.Key(n + 1)}) },
		} {
			for n, want := range map[int]bool{9: false, 10: true, 19: true, 20: false} {
				s.Must(write(n))
				s.Expect(signalled(changed) == want, "%s of key %d: signalled is not %v", name, n, want)
			}
		}
		s.CompactAll()
		s.Expect(!signalled(changed), "a merge was signalled")
		s.Fill(10, 20, 10)
		s.Erase(nil, nil)
		s.Expect(signalled(changed) && !signalled(changed), "the signals did not coalesce")
	})
}

func TestWatchSignalsOnlyOnceAWriteIsVisible(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		s.Set([]byte("makes the log"), nil)
		changed, thaw := watch(s, db.Range{}), s.Hang(s.Disk)
		ctx, cancel := context.WithTimeout(s.Ctx, time.Second)
		defer cancel()
		s.Is(s.Put(ctx, hotKey, nil), db.ErrUncertain)
		s.Expect(!signalled(changed), "a hidden write was signalled")
		thaw()
		<-changed // though its writer has left
		_, err := s.Get(s.Ctx, hotKey)
		s.Must(err)
	})
}

func TestWatchEndsWithItsContextOrTheStore(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		ctx, cancel := context.WithCancel(s.Ctx)
		brief, err := s.Watch(ctx, db.Range{})
		s.Must(err)
		lasting, writable := watch(s, db.Range{}), s.DB
		cancel()
		synctest.Wait()
		s.Set(hotKey, nil)
		_, open := <-brief
		s.Expect(!open && signalled(lasting), "the end of one watch went wrong")
		_, err = s.Watch(ctx, db.Range{})
		s.Is(err, context.Canceled)
		_, err = s.Watch(s.Ctx, db.Range{Limit: 1})
		s.Is(err, errors.ErrUnsupported, "Limit")

		s.Opts.ReadOnly = true
		s.Reopen()
		readOnly := watch(s, db.Range{})
		s.Must(s.Close())
		for _, changed := range []<-chan struct{}{lasting, readOnly} {
			_, open := <-changed
			s.Expect(!open, "a channel outlives its store")
		}
		_, err = writable.Watch(s.Ctx, db.Range{})
		s.Is(err, db.ErrClosed)
	})
}
