// Package batch encodes a list of writes, as the log and the memtable hold it.
// Each write takes the next sequence number:
//
//	| key length, varint | key | payload length, varint | payload | ...
package batch

import (
	"bytes"
	"iter"

	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
)

// Batch is a list of writes. The zero Batch is empty.
type Batch struct {
	Data    []byte
	Count   int
	Adds    int // of those, the writes of the kind keys.Add
	HasPuts bool
	longest int // payload that Add has taken
}

// Add appends a write whose payload is given in two parts.
func (b *Batch) Add(key []byte, header keys.Payload, body []byte) {
	b.Data = wire.AppendInts(wire.AppendBytes(b.Data, key), len(header)+len(body))
	b.Data = append(append(b.Data, header...), body...)
	b.Count, b.longest = b.Count+1, max(b.longest, len(header)+len(body))
	b.note(header.Kind())
}

func (b *Batch) note(kind keys.Kind) {
	b.HasPuts = b.HasPuts || kind >= keys.Raw
	if kind == keys.Add {
		b.Adds++
	}
}

// Reset empties b and keeps its memory.
func (b *Batch) Reset() { *b = Batch{Data: b.Data[:0]} }

// All yields each write's key and payload.
func (b *Batch) All() iter.Seq2[[]byte, keys.Payload] {
	return func(yield func([]byte, keys.Payload) bool) {
		for d := (wire.Decoder{Rest: b.Data}); len(d.Rest) > 0; {
			if !yield(d.Bytes(), d.Bytes()) {
				return
			}
		}
	}
}

// Decode checks untrusted bytes, and returns the batch that they hold.
func Decode(data []byte) (Batch, bool) {
	b := Batch{Data: data}
	for d := (wire.Decoder{Rest: data}); len(d.Rest) > 0; b.Count++ {
		key, payload := d.Bytes(), keys.Payload(d.Bytes())
		if d.Failed || len(key) > keys.MaxKeyBytes+1 || !payload.Valid() {
			return Batch{}, false
		}
		b.note(payload.Kind())
	}
	return b, true
}

// Ascends reports whether b deletes no range, and each key follows the one before.
func (b *Batch) Ascends() bool {
	var last []byte
	for key, payload := range b.All() {
		if payload.Kind() == keys.DeleteRange || last != nil && bytes.Compare(last, key) >= 0 {
			return false
		}
		last = key
	}
	return true
}
