package rig

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/sluice/sluice/db"
)

// fillBatchBytes is small enough for a batch to pass through the smallest memtable.
const fillBatchBytes = 16 * KiB

// Key returns keys that sort as their numbers do.
func Key(n int) []byte { return fmt.Appendf(nil, "key%08d", n) }

// Value returns incompressible bytes that depend only on seed.
func Value(seed uint64, size int) []byte {
	value, random := make([]byte, 0, size+8), rand.NewPCG(seed, 1)
	for len(value) < size {
		value = binary.LittleEndian.AppendUint64(value, random.Uint64())
	}
	return value[:size]
}

// NewValue returns a value that the store has not seen.
func (s *Store) NewValue(size int) []byte {
	s.version++
	return Value(s.version, size)
}

// Write applies b through w, and to Want if that succeeds.
func (s *Store) Write(w db.Writer, b *db.Batch) error {
	err := w.Apply(s.Ctx, b)
	if err == nil {
		s.Expected(b)
	}
	return err
}

// Expected applies b to Want alone.
func (s *Store) Expected(b *db.Batch) {
	for op := range b.All() {
		switch op.Kind {
		case db.OpPut:
			s.Want[string(op.Key)] = bytes.Clone(op.Value)
		case db.OpDelete:
			delete(s.Want, string(op.Key))
		case db.OpDeleteRange:
			maps.DeleteFunc(s.Want, func(key string, _ []byte) bool {
				return key >= string(op.Key) && (len(op.End) == 0 || key < string(op.End))
			})
		}
	}
}

// Batch returns puts of new values for the keys numbered from <= n < to.
func (s *Store) Batch(from, to, size int) *db.Batch {
	b := new(db.Batch)
	for n := from; n < to; n++ {
		b.Put(Key(n), s.NewValue(size))
	}
	return b
}

// Set durably puts one value.
func (s *Store) Set(key, value []byte) {
	s.T.Helper()
	var b db.Batch
	b.Put(key, value)
	s.Must(s.Write(s.DB, &b))
}

// Erase durably deletes a range.
func (s *Store) Erase(start, end []byte) {
	s.T.Helper()
	var b db.Batch
	b.DeleteRange(start, end)
	s.Must(s.Write(s.DB, &b))
}

// Fill puts new values for the keys numbered from <= n < to, in scattered order, and syncs.
func (s *Store) Fill(from, to, size int) {
	s.T.Helper()
	var b db.Batch
	for _, n := range rand.New(rand.NewPCG(s.version, 2)).Perm(to - from) {
		if b.Put(Key(from+n), s.NewValue(size)); b.Size() >= fillBatchBytes {
			s.Must(s.Write(s.NoSync(), &b))
			b.Reset()
		}
	}
	s.Must(s.Write(s.NoSync(), &b))
	s.Must(s.Sync(s.Ctx))
}

// Count returns how many keys r holds.
func (s *Store) Count(r db.Range) (n int) {
	s.T.Helper()
	s.Must(s.Scan(s.Ctx, r, func(_, _ []byte) bool { n++; return true }))
	return n
}

// Verify checks that the store holds Want and nothing else.
func (s *Store) Verify() {
	s.T.Helper()
	s.VerifyReader(s.DB, s.Want)
}

// VerifyReader compares r with want, by a scan in each direction and a sample of gets.
func (s *Store) VerifyReader(r db.Reader, want map[string][]byte) {
	s.T.Helper()
	keys := slices.Sorted(maps.Keys(want))
	for _, reverse := range []bool{false, true} {
		n := 0
		s.Must(r.Scan(s.Ctx, db.Range{Reverse: reverse}, func(key, value []byte) bool {
			if n == len(keys) || string(key) != keys[n] || value == nil || !bytes.Equal(value, want[keys[n]]) {
				s.T.Fatalf("entry %d of %d, reverse %v: unexpected key %.40q or value %.8x", n, len(keys), reverse, key, value)
			}
			n++
			return true
		}))
		if n != len(keys) {
			s.T.Fatalf("scan, reverse %v: %d keys, want %d", reverse, n, len(keys))
		}
		slices.Reverse(keys)
	}
	for i := 0; i < len(keys); i += 1 + len(keys)/200 {
		if value, err := r.Get(s.Ctx, []byte(keys[i])); value == nil || !bytes.Equal(value, want[keys[i]]) {
			s.T.Fatalf("Get(%.40q) = %.8x, %v", keys[i], value, err)
		}
	}
}
