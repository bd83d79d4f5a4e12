package cache

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/sluice/sluice/internal/arena"
	"github.com/sluice/sluice/internal/keys"
)

func newCache(t *testing.T, limit int64) (*Cache, *arena.Arena) {
	a := arena.New(limit)
	c := New(a)
	t.Cleanup(func() {
		if c.Clear(); a.Room() != limit {
			t.Errorf("%d bytes leaked", limit-a.Room())
		}
		a.Shrink()
	})
	return c, a
}

func number(n int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

func TestNeverReturnsAnOldValue(t *testing.T) {
	c, a := newCache(t, 2<<20)
	r, want := rand.New(rand.NewPCG(1, 1)), map[int][]byte{}
	hits := 0
	for step := range 100_000 {
		n := r.IntN(5000)
		switch op := r.IntN(1000); {
		case op < 400:
			want[n] = bytes.Repeat(number(step), r.IntN(200))
			c.Set(1, number(n), want[n], Class(r.IntN(3)), Admission(r.IntN(4)))
		case op < 450:
			delete(want, n)
			c.Delete(1, number(n))
		case op == 450:
			c.sweep(1, func(key, _ []byte) bool { return key[7] == byte(n) })
			for k := n % 256; k < 5000; k += 256 {
				delete(want, k)
			}
		case op == 451:
			c.Tidy()
		case op == 452:
			a.Free(a.Alloc(1 + r.IntN(1<<20)))
		default:
			c.View(1, number(n), true, func(value []byte) {
				if hits++; want[n] == nil || !bytes.Equal(value, want[n]) {
					t.Errorf("step %d: wrong value for %d", step, n)
				}
			})
		}
		if a.Room() < -arena.MinChunkBytes {
			t.Fatalf("step %d: %d bytes over the limit", step, -a.Room())
		}
	}
	if hits < 5000 {
		t.Errorf("only %d hits", hits)
	}
}

func TestUsedEntriesAndIndexesOutlastAFlood(t *testing.T) {
	for _, how := range []Admission{Passing, Probation, Written} {
		c, _ := newCache(t, 8<<20)
		value := make([]byte, 500)
		c.Set(2, number(0), value, Index, Main)
		for n := range 2000 {
			c.Set(1, number(n), value, Record, Probation)
			c.View(1, number(n), true, nil)
		}
		for n := range 20_000 { // enough to move the used ones to Main
			c.Set(3, number(n), value, Record, Probation)
		}
		for n := range 100_000 {
			c.Set(4, number(n), value, Record, how)
		}
		kept := 0
		for n := range 2000 {
			if c.View(1, number(n), false, nil) {
				kept++
			}
		}
		if kept < 1900 || !c.View(2, number(0), false, nil) {
			t.Errorf("admission %d: kept %d of 2000 used records, index kept: %v", how, kept, c.View(2, number(0), false, nil))
		}
	}
}

func TestSlowReaderCannotFill(t *testing.T) {
	c, _ := newCache(t, 1<<20)
	r, old := NewRecords(c), &keys.Entry{Key: []byte("k"), Seq: 3, Payload: keys.Payload{byte(keys.Raw), 1}}
	r.Advance(9)
	r.Update(&keys.Entry{Key: old.Key, Seq: 9, Payload: keys.Tombstone})
	r.Fill(old, 8)
	if _, ok := r.Get(old.Key, new([]byte)); ok {
		t.Error("a reader from before the flush filled the cache")
	}
	r.Fill(old, 9)
	if e, ok := r.Get(old.Key, new([]byte)); !ok || e.Seq != 3 {
		t.Errorf("a current reader's fill gave %v, %v", e, ok)
	}
}

func TestDecodedBlocksYieldToTheCache(t *testing.T) {
	a := arena.New(8 << 20)
	c, d := New(a), NewDecoded(a)
	t.Cleanup(func() { d.Clear(); c.Clear(); a.Shrink() })
	owner, block := c.NewOwner(), bytes.Repeat([]byte{7}, 10_000)
	for offset := range uint32(600) {
		d.Add(owner, offset, block)
	}
	held, last := d.Get(owner, 0), d.Get(owner, 599)
	defer held.Release()
	if !bytes.Equal(last.Bytes, block) || a.Room() != a.Limit() {
		t.Fatalf("found %d bytes, and the cache has room for %d", len(last.Bytes), a.Room())
	}
	last.Release()
	for i := range 1000 {
		c.Set(owner, []byte{byte(i), byte(i >> 8)}, make([]byte, 10_000), Block, Main)
	}
	if gone := d.Get(owner, 599); gone.Bytes != nil || d.Roomy() || c.Bytes(Block) < a.Limit()*3/4 {
		t.Errorf("the cache holds only %d bytes beside the decoded blocks", c.Bytes(Block))
	}
	if !bytes.Equal(held.Bytes, block) {
		t.Error("a block changed while it was held")
	}
}
