package db

import (
	"cmp"
	"context"

	"github.com/sluice/sluice/internal/counter"
)

// Add adds delta to the counter under key, durably. It reads nothing, so it costs what a
// Put does, and it never conflicts with another Add. For a NoSync Add, apply a Batch.
//
// The result is that of reading, adding and writing at the moment of the commit. The counter is the
// value's first 8 bytes, little-endian, and wraps. A missing, expired or shorter value counts as padded
// with zeros. Any later bytes are kept, and so is the deadline of a value that has not expired.
func (d *DB) Add(ctx context.Context, key []byte, delta int64) error {
	return d.one(ctx, func(b *Batch) { b.Add(key, delta) })
}

// Add adds delta to the counter under key, as DB.Add does.
func (b *Batch) Add(key []byte, delta int64) {
	size := b.size + len(key) + counter.Bytes
	if b.err = cmp.Or(b.err, checkRecord(key, nil), checkSize("batch", size, MaxBatchBytes)); b.err == nil {
		var payload [counter.TypicalPayloadBytes]byte
		b.writes.Add(key, counter.Add{Delta: delta}.Append(payload[:0]), nil)
		b.size = size
	}
}
