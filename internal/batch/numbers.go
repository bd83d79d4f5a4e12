package batch

import (
	"context"
	"encoding/binary"
)

// NumberBytes is the length of the number that ends an appended key.
const NumberBytes = 8

// Blanks is the places, in a batch's own memory, where its appended keys lack their numbers.
type Blanks [][]byte

// Blanks returns the ends of the keys of the given writes, which count from 0 and ascend.
func (b *Batch) Blanks(writes []int) Blanks {
	blanks, i := make(Blanks, 0, len(writes)), 0
	for key := range b.All() {
		if len(blanks) < len(writes) && writes[len(blanks)] == i {
			blanks = append(blanks, key[len(key)-NumberBytes:])
		}
		i++
	}
	return blanks
}

// Numbers is the unused numbers with Next <= n < Limit.
type Numbers struct{ Next, Limit uint64 }

// Suffice reports whether there is a number for each of blanks.
func (n *Numbers) Suffice(blanks Blanks) bool { return n.Limit-n.Next >= uint64(len(blanks)) }

// Fill uses one number for each of blanks, in order. The numbers must suffice.
func (n *Numbers) Fill(blanks Blanks) {
	for _, blank := range blanks {
		binary.BigEndian.PutUint64(blank, n.Next)
		n.Next++
	}
}

type numbersKey struct{}

// WithNumbers returns a context under which a transaction numbers its appends from n, in
// place of the store's own numbers. It is for replicas, which must all choose the same.
func WithNumbers(ctx context.Context, n Numbers) context.Context {
	return context.WithValue(ctx, numbersKey{}, n)
}

// NumbersIn returns what WithNumbers was given, if it was called.
func NumbersIn(ctx context.Context) (Numbers, bool) {
	n, ok := ctx.Value(numbersKey{}).(Numbers)
	return n, ok
}
