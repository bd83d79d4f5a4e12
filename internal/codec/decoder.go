package codec

import (
	"encoding/binary"
	"math/bits"
)

const (
	// A decoder's buffers are a power of two long, and a little more, so that a mask
	// keeps any index within them, whatever the input, without a bounds check.
	bufferMask = 2*maxBookBytes - 1
	wordBytes  = 8
	// stepLookups is how many of the longest codes a word is sure to hold.
	stepLookups = 5
	// stepSymbols is the most that they give.
	stepSymbols = 2 * stepLookups
	// stepRoom lets a step write two bytes at any offset that fits in a byte, without a bounds check.
	stepRoom = 256 + 1
)

// symbolTable says what the next maxCodeBits of a stream begin with: one symbol, or two if
// both codes fit. Most do, which nearly halves the lookups.
type symbolTable struct {
	symbols     [1 << maxCodeBits]uint16 // the first in the low byte
	bits, count [1 << maxCodeBits]uint8
}

func (t *symbolTable) fill(codes *[256]uint32) {
	const size = len(t.bits)
	var first, firstBits [size]uint8
	for symbol, code := range codes {
		spare := maxCodeBits - code&0xff
		for i := code >> 8 << spare; code != noCode && i < (code>>8+1)<<spare; i++ {
			first[int(i)%size], firstBits[int(i)%size] = uint8(symbol), uint8(code)
		}
	}
	for i := range size {
		rest := i << firstBits[i] % size
		t.symbols[i], t.bits[i], t.count[i] = uint16(first[i])|uint16(first[rest])<<8, firstBits[i], 1
		if both := firstBits[i] + firstBits[rest]; both <= maxCodeBits {
			t.bits[i], t.count[i] = both, 2
		}
	}
}

// decoder undoes huffman.encode. Checksums have vouched for its input, so it
// does not notice every flaw: it only stays within its memory.
type decoder struct {
	in  [bufferMask + 1 + wordBytes]byte
	out [bufferMask + 1 + stepRoom]byte
}

// stream is the progress of one of the streams that symbols are coded as.
type stream struct {
	bit      uint // in decoder.in, which is read backward
	at, stop uint // in decoder.out
}

// decode returns the n symbols of src, in buf.
func (d *decoder) decode(buf, src []byte, n uint64, table *symbolTable) ([]byte, bool) {
	if n > uint64(cap(buf)) || len(src) > bufferMask-wordBytes {
		return nil, false
	}
	copy(d.in[wordBytes:], src)
	count, size := layOut(int(n))
	stride := size + stepSymbols // each stream runs a little past its end
	var all [streams]stream
	for i, end := 0, 2*(count-1); i < count; i++ {
		from := end
		if end = len(src); i < count-1 && from < end {
			end = from + int(binary.LittleEndian.Uint16(src[2*i:]))
		}
		if end <= from || end > len(src) {
			return nil, false
		}
		all[i] = stream{bit: uint(8*(wordBytes+end-1) + bits.Len8(src[end-1]) - 1), at: uint(i * stride), stop: uint(i*stride + size)}
	}
	d.run(all[:count], table)
	buf = buf[:0]
	for i := range count {
		buf = append(buf, d.out[i*stride:][:size]...)
	}
	return buf[:n], true
}

// run takes the streams in turn, so that the processor overlaps their table lookups.
func (d *decoder) run(all []stream, table *symbolTable) {
	for busy := true; busy; {
		busy = false
		for i := range all {
			s := &all[i]
			if s.at >= s.stop {
				continue
			}
			// The lowest bit is a marker, which ends up showing how many bits were used.
			word := binary.LittleEndian.Uint64(d.in[(s.bit/8-7)&bufferMask:])<<((8-s.bit%8)&63) | 1
			out := (*[stepRoom]byte)(d.out[s.at&bufferMask:])
			word, n := table.next(word, out, 0)
			word, n = table.next(word, out, n)
			word, n = table.next(word, out, n)
			word, n = table.next(word, out, n)
			word, n = table.next(word, out, n)
			s.bit, s.at, busy = s.bit-uint(bits.TrailingZeros64(word)), s.at+uint(n), true
		}
	}
}

// next writes the symbols that word begins with to out[n:], and moves both past them.
func (t *symbolTable) next(word uint64, out *[stepRoom]byte, n uint8) (uint64, uint8) {
	i := word >> (64 - maxCodeBits)
	binary.LittleEndian.PutUint16((*[2]byte)(out[n:])[:], t.symbols[i])
	return word << (t.bits[i] & 63), n + t.count[i]
}
