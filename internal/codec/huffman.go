package codec

import (
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/huff0"
)

const (
	maxCodeBits    = 11
	streams        = 4
	jumpTableBytes = 2 * (streams - 1)
	// minStreamInput is the least that the format's four streams can divide.
	minStreamInput = 12
)

// codes is a Huffman table for encoding: each symbol's code, above 8 bits of its length.
// huff0's encoder counts every input's symbols first, which a table that holds them all makes needless.
type codes [256]uint32

// newCodes assigns codes as Zstandard does, the longest first. It fails if a symbol has none.
func newCodes(table *huff0.Scratch) (*codes, bool) {
	var lengths [256]uint8
	if !table.TableBits(&lengths) || slices.Min(lengths[:]) == 0 || slices.Max(lengths[:]) > maxCodeBits {
		return nil, false
	}
	c, next := new(codes), uint32(0)
	for length := uint8(maxCodeBits); length > 0; length, next = length-1, next>>1 {
		for symbol := range lengths {
			if lengths[symbol] == length {
				c[symbol] = next<<8 | uint32(length)
				next++
			}
		}
	}
	return c, true
}

// encode appends src as huff0's Decompress4X reads it.
func (c *codes) encode(dst, src []byte) []byte {
	const slack = streams + 8 // each stream's last byte, and the last store's excess
	jumps := len(dst)
	dst = slices.Grow(dst, jumpTableBytes+len(src)*maxCodeBits/8+slack)
	dst, end := dst[:cap(dst)], jumps+jumpTableBytes
	for stream, size := 0, (len(src)+streams-1)/streams; stream < streams; stream++ {
		n := c.encodeStream(dst[end:], src[stream*size:min((stream+1)*size, len(src))])
		if end += n; stream < streams-1 {
			binary.LittleEndian.PutUint16(dst[jumps+2*stream:], uint16(n))
		}
	}
	return dst[:end]
}

// encodeStream writes src from last to first, then a closing bit, and returns the bytes written.
func (c *codes) encodeStream(dst, src []byte) (n int) {
	var bits uint64
	var count uint32
	for ; len(src) >= 4; src = src[:len(src)-4] {
		four := (*[4]byte)(src[len(src)-4:])
		e0, e1, e2, e3 := c[four[3]], c[four[2]], c[four[1]], c[four[0]]
		low, high := uint64(e0>>8|e1>>8<<(e0&31)), uint64(e2>>8|e3>>8<<(e2&31))
		bits |= (low | high<<((e0+e1)&63)) << (count & 63)
		count += (e0 + e1 + e2 + e3) & 0xff
		binary.LittleEndian.PutUint64(dst[n:], bits)
		n, bits, count = n+int(count>>3), bits>>(count&56), count&7
	}
	for _, symbol := range slices.Backward(src) {
		bits |= uint64(c[symbol]>>8) << count
		count += c[symbol] & 0xff
	}
	binary.LittleEndian.PutUint64(dst[n:], bits|1<<count)
	return n + int(count>>3) + 1
}
