package db_test

import (
	"context"
	"errors"
	"testing"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/tests/scenario/rig"
)

// throughEachReader runs test on a new store for each kind of reader, with half the keys in tables that are not cached.
func throughEachReader(t *testing.T, keys int, test func(*rig.Store, db.Reader)) {
	for name, run := range map[string]func(*rig.Store){
		"store": func(s *rig.Store) { test(s, s.DB) },
		"snapshot": func(s *rig.Store) {
			snapshot, err := s.Snapshot()
			s.Must(err)
			test(s, snapshot)
			s.Must(snapshot.Close())
		},
		"transaction": func(s *rig.Store) {
			_ = s.Update(s.Ctx, func(txn *db.Txn) error { test(s, txn); return errAbandoned })
		},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, db.Options{MemoryBytes: 16 * rig.MiB}, func(s *rig.Store) {
				s.Fill(keys/2, keys, 500)
				s.Reopen()
				s.Fill(0, keys/2, 500)
				run(s)
			})
		})
	}
}

func newIterator(s *rig.Store, r db.Reader) *db.Iterator {
	s.T.Helper()
	it, err := r.NewIterator(s.Ctx, db.Range{})
	s.Must(err)
	return it
}

func TestHalfAScanNeverPassesForAWholeOne(t *testing.T) {
	const keys = 1000
	for name, stop := range map[string]struct {
		interrupt func(s *rig.Store, cancel func())
		want      error
	}{
		"store closed": {func(s *rig.Store, _ func()) { s.Must(s.Close()) }, db.ErrClosed},
		"cancelled":    {func(_ *rig.Store, cancel func()) { cancel() }, context.Canceled},
		"tables damaged": {func(s *rig.Store, _ func()) {
			for path := range s.Files(s.Dir, ".sst") {
				s.Rewrite(path, func(data []byte) []byte { return make([]byte, len(data)) })
			}
		}, db.ErrCorrupt},
	} {
		t.Run(name+"/iterator", func(t *testing.T) {
			throughEachReader(t, keys, func(s *rig.Store, r db.Reader) {
				ctx, cancel := context.WithCancel(s.Ctx)
				defer cancel()
				it, err := r.NewIterator(ctx, db.Range{})
				s.Must(err)
				if stop.want != db.ErrCorrupt { // a first move would open the tables
					it.Next()
				}
				stop.interrupt(s, cancel)
				for it.Next() {
				}
				s.Is(it.Err(), stop.want)
				s.Is(it.Close(), stop.want)
				s.Is(it.Close(), stop.want)
			})
		})
		t.Run(name+"/scan", func(t *testing.T) {
			throughEachReader(t, keys, func(s *rig.Store, r db.Reader) {
				ctx, cancel := context.WithCancel(s.Ctx)
				defer cancel()
				interrupted := stop.want == db.ErrCorrupt
				if interrupted {
					stop.interrupt(s, cancel)
				}
				s.Is(r.Scan(ctx, db.Range{}, func(_, _ []byte) bool {
					if !interrupted {
						stop.interrupt(s, cancel)
						interrupted = true
					}
					return true
				}), stop.want)
			})
		})
	}
}

func TestCloseReportsOnlyIterationsThatWereCutShort(t *testing.T) {
	throughEachReader(t, 10, func(s *rig.Store, r db.Reader) {
		unmoved, onLast, finished, restarted, left := newIterator(s, r), newIterator(s, r), newIterator(s, r), newIterator(s, r), newIterator(s, r)
		onLast.Last()
		for finished.Next() && restarted.Next() {
		}
		restarted.Next()
		left.Next()
		s.Must(errors.Join(left.Close(), s.Close()))
		s.Expect(onLast.Value() == nil && !finished.Valid() && !restarted.First() && !left.Next(), "an iterator outlives its store")
		for _, it := range []*db.Iterator{unmoved, onLast, restarted} {
			s.Is(it.Close(), db.ErrClosed)
		}
		s.Must(errors.Join(finished.Close(), left.Close()))
	})
}

func TestIteratorThatOutlivesItsTransactionSaysSo(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		s.Fill(0, 10, 10)
		var it *db.Iterator
		s.Must(s.Update(s.Ctx, func(txn *db.Txn) error {
			it = newIterator(s, txn)
			it.Next()
			return nil
		}))
		s.Expect(!it.Next(), "the iterator went on")
		s.Is(it.Close(), db.ErrClosed)
	})
}

func TestNewIteratorRefusesWhatOnlyScanHonours(t *testing.T) {
	throughEachReader(t, 10, func(s *rig.Store, r db.Reader) {
		for field, span := range map[string]db.Range{"Reverse": {Reverse: true}, "Limit": {Limit: 3}} {
			_, err := r.NewIterator(s.Ctx, span)
			s.Is(err, errors.ErrUnsupported, field)
		}
	})
}

func TestIngestRefusesToReplaceWithALimit(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		s.Fill(0, 10, 10)
		err := s.Ingest(s.Ctx, db.IngestOptions{Replace: &db.Range{Limit: 3}}, func(*db.Ingester) error { return nil })
		s.Is(err, errors.ErrUnsupported, "Limit")
		s.Verify()
	})
}
