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
	// From fourStreamSymbols on, decoding four streams at once repays their jump table.
	fourStreamSymbols = 128

	noCode = 1 << 31
)

// huffman is a Zstandard Huffman table, which huff0 builds and stores. The coders are
// here because huff0's are made for long inputs, and take two to three times as long on these.
type huffman struct {
	codes   [256]uint32 // each symbol's code, above 8 bits of its length; or noCode
	symbols symbolTable
}

// buildHuffman returns the stored form of a table for these counts, or nil if there is none.
func buildHuffman(counts [256]uint32) []byte {
	var scratch huff0.Scratch
	if scratch.BuildCTable(&counts) != nil {
		return nil
	}
	table, _ := scratch.AppendTable(nil)
	return table
}

// parseHuffman assigns codes as Zstandard does, the longest first.
func parseHuffman(table []byte) (*huffman, bool) {
	var lengths [256]uint8
	parsed, _, err := huff0.ReadTable(table, nil)
	if err != nil || !parsed.TableBits(&lengths) || slices.Max(lengths[:]) > maxCodeBits {
		return nil, false
	}
	h, next := new(huffman), uint32(0)
	for length := maxCodeBits; length >= 0; length, next = length-1, next>>1 {
		for symbol := range lengths {
			if int(lengths[symbol]) != length {
				continue
			}
			if h.codes[symbol] = next<<8 | uint32(length); length == 0 {
				h.codes[symbol] = noCode
			}
			next++
		}
	}
	h.symbols.fill(&h.codes)
	return h, true
}

// layOut returns how many streams n symbols are coded as, and the symbols in each but the last.
// The lengths of those streams come first, two bytes each.
func layOut(n int) (count, size int) {
	if n < fourStreamSymbols {
		return 1, n
	}
	return streams, (n + streams - 1) / streams
}

// encode appends src's codes, or returns nil if a symbol has none.
func (h *huffman) encode(dst, src []byte) []byte {
	const slack = streams + 8 // each stream's last byte, and the last store's excess
	start := len(dst)
	dst = slices.Grow(dst, jumpTableBytes+len(src)*maxCodeBits/8+slack)
	count, size := layOut(len(src))
	dst, end := dst[:cap(dst)], start+2*(count-1)
	for stream := range count {
		n, ok := h.encodeStream(dst[end:], src[stream*size:min((stream+1)*size, len(src))])
		if !ok {
			return nil
		}
		if end += n; stream < count-1 {
			binary.LittleEndian.PutUint16(dst[start+2*stream:], uint16(n))
		}
	}
	return dst[:end]
}

// encodeStream writes src from last to first, then a closing bit, and returns the bytes written.
func (h *huffman) encodeStream(dst, src []byte) (n int, ok bool) {
	var bits uint64
	var count, seen uint32
	for c := &h.codes; len(src) >= 4; src = src[:len(src)-4] {
		four := (*[4]byte)(src[len(src)-4:])
		e0, e1, e2, e3 := c[four[3]], c[four[2]], c[four[1]], c[four[0]]
		low, high := uint64(e0>>8|e1>>8<<(e0&31)), uint64(e2>>8|e3>>8<<(e2&31))
		bits |= (low | high<<((e0+e1)&63)) << (count & 63)
		count, seen = count+(e0+e1+e2+e3)&0xff, seen|e0|e1|e2|e3
		binary.LittleEndian.PutUint64(dst[n:], bits)
		n, bits, count = n+int(count>>3), bits>>(count&56), count&7
	}
	for _, symbol := range slices.Backward(src) {
		e := h.codes[symbol]
		bits, count, seen = bits|uint64(e>>8)<<count, count+e&0xff, seen|e
	}
	binary.LittleEndian.PutUint64(dst[n:], bits|1<<count)
	return n + int(count>>3) + 1, seen&noCode == 0
}
