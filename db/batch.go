package db

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/counter"
	"github.com/sluice/sluice/internal/keys"
)

// Batch is a list of writes that Apply makes all at once; later ones override earlier.
// The zero Batch is ready. It copies what it is given, and Err and Apply report its first error.
type Batch struct {
	writes  batch.Batch // with raw values
	appends []int       // which of them lack the ends of their keys
	size    int
	err     error
}

// Put sets key to value.
func (b *Batch) Put(key, value []byte) { b.PutUntil(key, value, time.Time{}) }

// PutTTL is PutUntil with a deadline of ttl after this call.
func (b *Batch) PutTTL(key, value []byte, ttl time.Duration) {
	b.PutUntil(key, value, time.Now().Add(ttl))
}

// PutUntil sets key to value until deadline, by the machine's clock; the zero time means
// for good. The key is then gone, and no older value returns. Once a reader has found
// it gone it stays so, even if the clock steps back. An idle store starts to
// free the space within ten seconds of a quarter of a table having expired.
func (b *Batch) PutUntil(key, value []byte, deadline time.Time) {
	b.add(key, keys.Raw, deadlineOf(deadline), value, checkRecord(key, value))
}

// Delete removes key.
func (b *Batch) Delete(key []byte) { b.add(key, keys.Delete, 0, nil, checkRecord(key, nil)) }

// DeleteRange removes the keys with start <= key < end. An empty end means no upper bound.
func (b *Batch) DeleteRange(start, end []byte) {
	b.add(start, keys.DeleteRange, 0, end, checkSpan(start, end))
}

func (b *Batch) add(key []byte, kind keys.Kind, deadline int64, body []byte, err error) {
	size := b.size + len(key) + len(body)
	if b.err = cmp.Or(b.err, err, checkSize("batch", size, MaxBatchBytes)); b.err == nil {
		var header [keys.MaxHeaderBytes]byte
		b.writes.Add(key, keys.AppendHeader(header[:0], kind, deadline), body)
		b.size = size
	}
}

// Err returns why a write was refused, if one was. The batch then takes no more, and Apply returns the same.
func (b *Batch) Err() error { return b.err }

// Grow makes room for writes whose keys and values come to about bytes more, so that adding
// them does not copy the batch over and over. A negative number is an error; see Err.
func (b *Batch) Grow(bytes int) {
	if bytes < 0 {
		b.err = cmp.Or(b.err, fmt.Errorf("growing a batch by a negative number of bytes: %d", bytes))
		return
	}
	// Each write also takes three bytes or more for its kind and lengths.
	const overheadShare, maxOverheadBytes = 4, 4 << 20
	bytes = min(bytes, MaxBatchBytes-b.size)
	b.writes.Data = slices.Grow(b.writes.Data, bytes+min(bytes/overheadShare, maxOverheadBytes)+keys.MaxHeaderBytes)
}

// Reset empties the batch, and keeps its memory.
func (b *Batch) Reset() {
	b.writes.Reset()
	b.appends, b.size, b.err = b.appends[:0], 0, nil
}

// Len returns the number of writes.
func (b *Batch) Len() int { return b.writes.Count }

// Size returns the bytes of the keys, values and range bounds.
func (b *Batch) Size() int { return b.size }

// OpKind says what an Op does.
type OpKind int

// The kinds of write.
const (
	OpPut OpKind = iota
	OpDelete
	OpDeleteRange
	OpAppend
	OpAdd
)

// Op is one write of a batch.
type Op struct {
	Kind     OpKind
	Key      []byte    // or the start of a range, or the prefix of an append
	Value    []byte    // of a put or an append
	End      []byte    // of a range
	Deadline time.Time // of a put that expires
	Delta    int64     // of an Add
}

// All yields the writes in order. Their slices are the batch's own memory: do not change them.
func (b *Batch) All() iter.Seq[Op] {
	return func(yield func(Op) bool) {
		appends, i := b.appends, 0
		for key, p := range b.writes.All() {
			op := Op{Key: key}
			switch p.Kind() {
			case keys.Delete:
				op.Kind = OpDelete
			case keys.Raw:
				op.Kind, op.Value, op.Deadline = OpPut, p.Body(), timeOf(p.Deadline())
			case keys.DeleteRange:
				op.Kind, op.End = OpDeleteRange, p.Body()
			case keys.Add:
				op.Kind, op.Delta = OpAdd, counter.Parse(p).Delta
			}
			if len(appends) > 0 && appends[0] == i {
				op.Kind, op.Key, appends = OpAppend, slices.Clip(key[:len(key)-batch.NumberBytes]), appends[1:]
			}
			i++
			if !yield(op) {
				return
			}
		}
	}
}

// deadlineOf clamps t to the years that Unix nanoseconds can name.
func deadlineOf(t time.Time) int64 {
	switch {
	case t.IsZero():
		return 0
	case t.After(time.Unix(0, math.MaxInt64)):
		return math.MaxInt64
	case t.Before(time.Unix(0, 1)):
		return 1
	}
	return t.UnixNano()
}
