// Package counter encodes the Add record, and works out what a key's Adds come to.
//
// An Add is written without reading the value that it changes, its base. Readers, flushes and merges
// apply it later, and must get what reading at its commit would have got. Whether the base had expired
// by then is part of that, so an Add carries its commit's expiry.Horizon. Its body is varints:
//
//	| delta, zigzag | folded | Unix nanoseconds | for each mark that is ahead of that time: seq, time |
package counter

import (
	"encoding/binary"
	"slices"

	"github.com/sluice/sluice/internal/expiry"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
)

const (
	// Bytes is the size of the counter at the start of a value.
	Bytes = 8
	// TypicalPayloadBytes holds any Add, unless the clock has stepped back.
	TypicalPayloadBytes = 32
)

// Add is one addition, or several in a row that have been folded into one.
type Add struct {
	Delta  int64
	Folded keys.Seq       // how far its oldest addition lies behind its own sequence number
	At     expiry.Horizon // zero until it commits
}

// Append appends a's payload.
func (a Add) Append(dst []byte) keys.Payload {
	dst = binary.AppendVarint(keys.AppendHeader(dst, keys.Add, 0), a.Delta)
	dst = wire.AppendInts(dst, a.Folded, uint64(a.At.Now))
	for _, mark := range a.At.Marks {
		if mark.Time > a.At.Now { // the time says all that the others do
			dst = wire.AppendInts(dst, mark.Seq, uint64(mark.Time))
		}
	}
	return dst
}

// Parse reads a payload of the kind keys.Add. Whatever is missing reads as zero; see Valid.
func Parse(p keys.Payload) Add {
	a, _ := parse(p)
	return a
}

// Valid reports whether Append could have written p.
func Valid(p keys.Payload) bool {
	_, ok := parse(p)
	return ok
}

func parse(p keys.Payload) (_ Add, ok bool) {
	d := wire.Decoder{Rest: p.Body()}
	zigzag := d.Uint()
	a := Add{Delta: int64(zigzag>>1) ^ -int64(zigzag&1), Folded: d.Uint(), At: expiry.Horizon{Now: int64(d.Uint())}}
	for len(d.Rest) > 0 {
		a.At.Marks = append(a.At.Marks, expiry.Mark{Seq: d.Uint(), Time: int64(d.Uint())})
	}
	return a, !d.Failed && p.Deadline() == 0 && a.At.Marks.Valid()
}

// Stamp appends the Add in p as one that commits at the given time.
func Stamp(dst []byte, p keys.Payload, at expiry.Horizon) keys.Payload {
	return Add{Delta: Parse(p).Delta, At: at}.Append(dst)
}

// Follows reports whether the clock has not gone back since earlier, and the marks of expiry are unchanged.
func (a Add) Follows(earlier Add) bool {
	return a.At.Now >= earlier.At.Now && slices.Equal(a.At.Marks, earlier.At.Marks)
}

// AddTo adds delta to the counter in value, in place, and returns value padded to hold one.
func AddTo(value []byte, delta int64) []byte { return addAt(value, 0, delta) }

func addAt(b []byte, offset int, delta int64) []byte {
	b = append(b, make([]byte, max(offset+Bytes-len(b), 0))...)
	binary.LittleEndian.PutUint64(b[offset:], binary.LittleEndian.Uint64(b[offset:])+uint64(delta))
	return b
}
