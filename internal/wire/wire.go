// Package wire reads and writes the fields that every file format is made of,
// and names what can be wrong with stored bytes.
package wire

import (
	"encoding/binary"
	"iter"

	"github.com/cespare/xxhash/v2"
)

// ChecksumBytes is the size of the checksum that Seal appends.
const ChecksumBytes = 8

// Seal appends the checksum of b[from:]. The salt ties the bytes to their place,
// so that right bytes at a wrong offset or in a wrong file do not pass.
func Seal(b []byte, from int, salt uint64) []byte {
	return binary.LittleEndian.AppendUint64(b, xxhash.Sum64(b[from:])^salt)
}

// Unseal returns b without its checksum, and whether the checksum matches.
func Unseal(b []byte, salt uint64) ([]byte, bool) {
	n := len(b) - ChecksumBytes
	if n < 0 {
		return nil, false
	}
	return b[:n], binary.LittleEndian.Uint64(b[n:]) == xxhash.Sum64(b[:n])^salt
}

// AppendInts appends each value as a varint.
func AppendInts[T int | int64 | uint64](b []byte, values ...T) []byte {
	for _, v := range values {
		b = binary.AppendUvarint(b, uint64(v))
	}
	return b
}

// AppendBytes appends each field behind its length.
func AppendBytes(b []byte, fields ...[]byte) []byte {
	for _, f := range fields {
		b = append(AppendInts(b, len(f)), f...)
	}
	return b
}

// AppendList appends the number of fields, and then the fields.
func AppendList(b []byte, fields [][]byte) []byte {
	return AppendBytes(AppendInts(b, len(fields)), fields...)
}

// Decoder reads fields from untrusted bytes. After a field that does not fit,
// Failed is set and every read returns zero.
type Decoder struct {
	Rest    []byte
	Failed  bool
	Version uint64 // of the file, if OpenFile made the decoder
}

// Uint reads a varint.
func (d *Decoder) Uint() uint64 {
	if len(d.Rest) > 0 && d.Rest[0] < 0x80 {
		v := d.Rest[0]
		d.Rest = d.Rest[1:]
		return uint64(v)
	}
	v, n := binary.Uvarint(d.Rest)
	if n <= 0 {
		d.Fail()
		return 0
	}
	d.Rest = d.Rest[n:]
	return v
}

// Int reads a varint that must not be negative.
func (d *Decoder) Int() int64 {
	v := int64(d.Uint())
	if v < 0 {
		d.Fail()
		return 0
	}
	return v
}

// Items reads the length of a list, and yields once for each item, of which the
// caller reads at least a byte. It stops at the first fault, so a damaged length
// cannot cause a large allocation.
func (d *Decoder) Items() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for i, n := uint64(0), d.Uint(); i < n && !d.Failed && yield(i); i++ {
		}
	}
}

// take reads n bytes without copying them.
func (d *Decoder) take(n uint64) []byte {
	if n > uint64(len(d.Rest)) {
		d.Fail()
		return nil
	}
	b := d.Rest[:n:n]
	d.Rest = d.Rest[n:]
	return b
}

// Bytes reads a field written by AppendBytes.
func (d *Decoder) Bytes() []byte { return d.take(d.Uint()) }

// List reads fields written by AppendList.
func (d *Decoder) List() (fields [][]byte) {
	for range d.Items() {
		fields = append(fields, d.Bytes())
	}
	return fields
}

// Fail marks the input as malformed.
func (d *Decoder) Fail() { d.Rest, d.Failed = nil, true }
