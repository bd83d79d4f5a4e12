package sstable

import (
	"math/bits"

	"github.com/cespare/xxhash/v2"
)

const (
	lineBytes    = 64 // one cache line, so that a probe misses the processor's cache once
	wordsPerLine = 8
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
		line, picks := filter(b[from:]).line(h)
		for word := range wordsPerLine {
			line[word*8+int(picks>>3&7)] |= 1 << (picks & 7)
			picks >>= 6
		}
	}
	return b
}

func (f filter) valid() bool { return len(f) > 0 && len(f)%lineBytes == 0 }

func (f filter) mayHold(h KeyHash) bool {
	line, picks := f.line(h)
	for word := range wordsPerLine {
		if line[word*8+int(picks>>3&7)]&(1<<(picks&7)) == 0 {
			return false
		}
		picks >>= 6
	}
	return true
}

// line picks a line by the hash's high bits; the low 48 pick a bit in each word.
func (f filter) line(h KeyHash) (line *[lineBytes]byte, picks uint64) {
	i, _ := bits.Mul64(uint64(h), uint64(len(f)/lineBytes))
	return (*[lineBytes]byte)(f[i*lineBytes:]), uint64(h)
}
