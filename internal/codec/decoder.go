package codec

import (
	"encoding/binary"
	"math/bits"
)

const (
	// A decoder's buffers are a power of two long, and a word more, so that a mask
	// keeps any index within them, whatever the input, without a bounds check.
	bufferMask = 2*maxBookBytes - 1
	wordBytes  = 8
	// stepSymbols is how many of the longest codes a word is sure to hold.
	stepSymbols = 5
)

// symbolTable says what the next maxCodeBits of a stream begin with: a symbol, above 8 bits of its code's length.
type symbolTable [1 << maxCodeBits]uint16

func (t *symbolTable) fill(codes *[256]uint32) {
	for symbol, code := range codes {
		spare := maxCodeBits - code&0xff
		for i := code >> 8 << spare; code != noCode && i < (code>>8+1)<<spare; i++ {
			t[int(i)%len(t)] = uint16(symbol)<<8 | uint16(code&0xff)
		}
	}
}

// decoder undoes huffman.encode. Checksums have vouched for its input, so it
// does not notice every flaw: it only stays within its memory.
type decoder struct {
	in, out [bufferMask + 1 + wordBytes]byte
}

// decode returns the n symbols of src, in buf.
func (d *decoder) decode(buf, src []byte, n uint64, table *symbolTable) ([]byte, bool) {
	if n > uint64(cap(buf)) || len(src) > bufferMask-wordBytes {
		return nil, false
	}
	copy(d.in[wordBytes:], src)
	count, size := layOut(int(n))
	var positions [streams]uint // in bits; a stream is read from its end
	for i, end := 0, 2*(count-1); i < count; i++ {
		from := end
		if end = len(src); i < count-1 && from < end {
			end = from + int(binary.LittleEndian.Uint16(src[2*i:]))
		}
		if end <= from || end > len(src) {
			return nil, false
		}
		positions[i] = uint(8*(wordBytes+end-1) + bits.Len8(src[end-1]) - 1)
	}
	stride := size + stepSymbols // each stream runs a little past its end
	d.run(positions[:count], size, stride, table)
	buf = buf[:0]
	for i := range count {
		buf = append(buf, d.out[i*stride:][:size]...)
	}
	return buf[:n], true
}

// run takes the streams in turn, so that the processor overlaps their table lookups.
func (d *decoder) run(positions []uint, size, stride int, table *symbolTable) {
	for at := 0; at < size; at += stepSymbols {
		for i, bit := range positions {
			word := binary.LittleEndian.Uint64(d.in[(bit/8-7)&bufferMask:]) << (8 - bit%8)
			out := (*[stepSymbols]byte)(d.out[(i*stride+at)&bufferMask:])
			var sum uint16
			next := func() byte {
				e := table[word>>(64-maxCodeBits)]
				word, sum = word<<(e&63), sum+e
				return byte(e >> 8)
			}
			out[0], out[1], out[2], out[3], out[4] = next(), next(), next(), next(), next()
			positions[i] = bit - uint(uint8(sum))
		}
	}
}
