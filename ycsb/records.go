package ycsb

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
)

// KeyBytes is the length of every key: a 64-bit number in hexadecimal.
const KeyBytes = 16

type key [KeyBytes]byte

// set makes k the key at a position.
func (k *key) set(position uint64) {
	var raw [8]byte
	binary.BigEndian.PutUint64(raw[:], position)
	hex.Encode(k[:], raw[:])
}

// position returns where a record lies in the key space.
func position(record int64, ordered bool) uint64 {
	if ordered {
		return uint64(record)
	}
	return mix(uint64(record))
}

// mix is the SplitMix64 function: one to one, and every bit of x affects every bit of the result.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// CountRecords finds how many records earlier runs left in a store, by a binary
// search of about 2·log₂(n) reads. ordered is their Workload's OrderedKeys.
// Give the count to a new Driver, so that it inserts new keys.
func CountRecords(ctx context.Context, store Store, ordered bool) (int64, error) {
	var k key
	present, absent := int64(-1), int64(maxRecords)
	for absent-present > 1 {
		probe := min(2*present+2, present+(absent-present)/2)
		k.set(position(probe, ordered))
		switch _, err := store.Get(ctx, k[:], nil); {
		case err == nil:
			present = probe
		case errors.Is(err, ErrNotFound):
			absent = probe
		default:
			return 0, fmt.Errorf("count records: %w", err)
		}
	}
	return absent, nil
}

// insertions numbers new records, and knows how many exist with no gap even
// though inserts finish out of order.
type insertions struct {
	next    atomic.Int64
	pending []atomic.Int64 // by thread: at most the record it is inserting, or notInserting
}

const notInserting = math.MaxInt64

func newInsertions(records int64, threads int) *insertions {
	in := &insertions{pending: make([]atomic.Int64, threads)}
	in.next.Store(records)
	for thread := range threads {
		in.finish(thread)
	}
	return in
}

// begin claims the next record. It announces the claim first, so that complete
// never sees the number taken and nobody working on it.
func (in *insertions) begin(thread int) int64 {
	in.pending[thread].Store(in.next.Load())
	return in.next.Add(1) - 1
}

func (in *insertions) finish(thread int) { in.pending[thread].Store(notInserting) }

// complete returns a count n such that records 0 to n-1 all exist.
func (in *insertions) complete() int64 {
	n := in.next.Load()
	for thread := range in.pending {
		n = min(n, in.pending[thread].Load())
	}
	return n
}
