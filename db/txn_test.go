package db_test

import (
	"context"
	"errors"
	"testing"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/tests/scenario/rig"
)

func TestTransactionConflicts(t *testing.T) {
	ctx := context.Background()
	get := func(n int) func(*db.Txn) error {
		return func(txn *db.Txn) error { _, err := txn.Has(ctx, rig.Key(n)); return err }
	}
	scan := func(limit int, reverse bool) func(*db.Txn) error {
		span := db.Range{Start: rig.Key(10), End: rig.Key(50), Limit: limit, Reverse: reverse}
		return func(txn *db.Txn) error { return txn.Scan(ctx, span, func(_, _ []byte) bool { return true }) }
	}
	put := func(n int) func(*rig.Store) { return func(s *rig.Store) { s.Set(rig.Key(n), nil) } }
	erase := func(from, to int) func(*rig.Store) {
		return func(s *rig.Store) { s.Erase(rig.Key(from), rig.Key(to)) }
	}
	cases := []struct { // on a store of the keys 20, 30 and 40
		name  string
		read  func(*db.Txn) error
		rival func(*rig.Store)
		want  error
	}{
		{"key read", get(20), put(20), db.ErrConflict},
		{"absent key read", get(21), put(21), db.ErrConflict},
		{"other key", get(20), put(30), nil},
		{"key only written", get(20), put(99), nil},
		{"range delete over key", get(20), erase(15, 25), db.ErrConflict},
		{"range delete beside key", get(20), erase(15, 20), nil},
		{"rival already flushed", get(20), func(s *rig.Store) { put(20)(s); s.CompactAll() }, db.ErrConflict},
		{"rival too large for a memtable", get(20), func(s *rig.Store) { s.Set(rig.Key(20), make([]byte, rig.MiB)) }, db.ErrConflict},
		{"phantom", scan(0, false), put(25), db.ErrConflict},
		{"phantom before the first key", scan(1, false), put(10), db.ErrConflict},
		{"phantom after the last key", scan(0, false), put(49), db.ErrConflict},
		{"at the scan's end", scan(0, false), put(50), nil},
		{"last key of a short scan", scan(2, false), put(30), db.ErrConflict},
		{"past a short scan", scan(2, false), put(31), nil},
		{"phantom in a reverse scan", scan(2, true), put(45), db.ErrConflict},
		{"past a reverse scan", scan(2, true), put(29), nil},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			rig.Run(t, db.Options{MemoryBytes: 4 * rig.MiB}, func(s *rig.Store) {
				for _, writes := range []bool{false, true} {
					s.Erase(nil, nil)
					for n := 20; n <= 40; n += 10 {
						s.Set(rig.Key(n), []byte("old"))
					}
					err := s.Update(ctx, func(txn *db.Txn) error {
						s.Must(c.read(txn))
						if c.rival(s); !writes {
							return nil
						}
						return txn.Put(rig.Key(99), []byte("mine"))
					})
					if !writes {
						s.Expect(err == nil, "a read-only transaction got %v", err)
						continue
					}
					if s.Expect(err == c.want, "Update = %v, want %v", err, c.want); err == nil {
						s.Want[string(rig.Key(99))] = []byte("mine")
					}
					s.Verify()
				}
			})
		})
	}
}

func TestPanicInTransactionReleasesEverything(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: 4 * rig.MiB}, func(s *rig.Store) {
		s.Fill(0, 500, rig.KiB)
		s.Flush()
		var it *db.Iterator
		func() {
			defer func() { s.Expect(recover() == "boom", "the panic did not reach the caller") }()
			_ = s.Update(s.Ctx, func(txn *db.Txn) (err error) {
				it, err = txn.NewIterator(s.Ctx, db.Range{})
				s.Must(errors.Join(err, txn.Put([]byte("lost"), nil)))
				it.First()
				panic("boom")
			})
		}()
		s.Is(it.Err(), db.ErrClosed)
		s.Verify()
		s.Erase(nil, nil)
		s.CompactAll()
		s.Expect(s.TableBytes(s.Dir) == 0, "something still holds %d bytes of tables", s.TableBytes(s.Dir))
	})
}
