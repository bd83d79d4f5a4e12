package dataset

import (
	"bytes"
	"fmt"
	"math"
	"math/bits"

	"github.com/cespare/xxhash/v2"
)

const (
	// poolBytes is far more than an engine compresses at once, so values seldom
	// meet their own text again, and little beside an engine's memory.
	poolBytes = 16 << 20

	// The stamp uses letters that every generated set has, so that it costs an
	// entropy coder no more than the text around it.
	stampBytes      = 3
	stampLetterBits = 4
	stampLetterMask = 1<<stampLetterBits - 1
	versionMask     = 1<<(stampBytes*stampLetterBits) - 1

	// MinSize leaves enough text after the stamp to tell one key's value from another's.
	MinSize = 8
	// MaxSize keeps a value a small part of the pool.
	MaxSize = poolBytes / 16
)

// Sizes is the range of value lengths in bytes, both ends included. Lengths are
// spread evenly on a logarithmic scale: most values are small and a few are large.
type Sizes struct{ Min, Max int }

// Fixed returns the Sizes of values that are all n bytes long.
func Fixed(n int) Sizes { return Sizes{n, n} }

// Validate reports whether a Set can make values of these sizes.
func (s Sizes) Validate() error {
	for _, n := range []int{s.Min, s.Max} {
		if n < MinSize || n > MaxSize {
			return fmt.Errorf("value size %d is outside %d to %d bytes", n, MinSize, MaxSize)
		}
	}
	if s.Min > s.Max {
		return fmt.Errorf("smallest value size %d is above the largest, %d", s.Min, s.Max)
	}
	return nil
}

// pick maps a uniform 16-bit number to a length.
func (s Sizes) pick(n uint16) int {
	if s.Min == s.Max {
		return s.Min
	}
	growth := float64(s.Max+1) / float64(s.Min)
	return int(float64(s.Min) * math.Pow(growth, float64(n)/(1<<16)))
}

// A Set is a source of values. It is safe for concurrent use.
type Set struct {
	pool  []byte
	sizes Sizes
}

// Append appends a value for key to dst. Versions that differ in their low 12
// bits give unrelated values.
func (s *Set) Append(dst, key []byte, version uint64) []byte {
	version &= versionMask
	for i := range stampBytes {
		dst = append(dst, 'a'+byte(version>>(i*stampLetterBits)&stampLetterMask))
	}
	return append(dst, s.text(key, version)...)
}

// Verify reports whether value is one that Append makes for key.
func (s *Set) Verify(key, value []byte) bool {
	if len(value) < stampBytes {
		return false
	}
	var version uint64
	for i, letter := range value[:stampBytes] {
		digit := letter - 'a'
		if digit > stampLetterMask {
			return false
		}
		version |= uint64(digit) << (i * stampLetterBits)
	}
	return bytes.Equal(value[stampBytes:], s.text(key, version))
}

// text returns the part of the pool that follows the stamp.
func (s *Set) text(key []byte, version uint64) []byte {
	const goldenRatio = 0x9e3779b97f4a7c15 // sends neighbouring versions far apart
	h := xxhash.Sum64(key) + version*goldenRatio
	n := s.sizes.pick(uint16(h)) - stampBytes
	offset, _ := bits.Mul64(h, uint64(len(s.pool)-n+1))
	return s.pool[offset:][:n]
}
