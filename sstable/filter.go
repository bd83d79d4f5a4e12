package sstable

import (
	"encoding/binary"
	"math/bits"

	"github.com/cespare/xxhash/v2"
)

const (
	lineBytes    = 64 // one cache line, so that a probe misses the processor's cache once
	wordBytes    = 8
	wordsPerLine = lineBytes / wordBytes
)

// KeyHash is what filters know of a key.
type KeyHash uint64

// Hash returns key's hash, which is good for every table.
func Hash(key []byte) KeyHash { return KeyHash(xxhash.Sum64(key)) }

// filter is a blocked Bloom filter. At 12, 16, 20 and 24 bits a key it passes about
// 0.4%, 0.1%, 0.03% and 0.01% of absent keys.
type filter []byte

func appendFilter(b []byte, hashes []KeyHash, bitsPerKey int) []byte {
	from := len(b)
	b = append(b, make([]byte, (len(hashes)*bitsPerKey/(8*lineBytes)+1)*lineBytes)...)
	for _, h := range hashes {
		line, picks := filter(b[from:]).line(h), uint64(h)
		for word := range wordsPerLine {
			line[word*wordBytes+int(picks>>3&7)] |= 1 << (picks & 7)
			picks >>= 6
		}
	}
	return b
}

func (f filter) valid() bool { return len(f) > 0 && len(f)%lineBytes == 0 }

func (f filter) mayHold(h KeyHash) bool { return lineHolds(f.line(h), h) }

func (f filter) line(h KeyHash) []byte { return f[lineOf(h, len(f)/lineBytes)*lineBytes:][:lineBytes] }

// lineOf picks a line by the hash's high bits.
func lineOf(h KeyHash, lines int) int {
	i, _ := bits.Mul64(uint64(h), uint64(lines))
	return int(i)
}

// lineHolds tests one bit in each word of a line, which the hash's low 48 bits pick.
// It does not stop at the first that is clear: a mispredicted branch costs more than the rest.
func lineHolds(line []byte, h KeyHash) bool {
	all := uint64(1)
	for ; len(line) >= wordBytes; line, h = line[wordBytes:], h>>6 {
		all &= binary.LittleEndian.Uint64(line) >> (h & 63)
	}
	return all == 1
}
