package ycsb

import (
	"math"
	"sync/atomic"
)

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
