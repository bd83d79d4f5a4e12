package dataset

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"
)

func TestVerify(t *testing.T) {
	for _, sizes := range []Sizes{Fixed(100), {16, 4096}} {
		s := generate(t, "medium", sizes)
		for i := range uint64(200) {
			key := fmt.Append(nil, "key", i)
			value := s.Append(nil, key, i*977)
			if !s.Verify(key, value) {
				t.Fatalf("rejected the value of %s", key)
			}
			if s.Verify([]byte("other"), value) || s.Verify(key, value[:len(value)-1]) || s.Verify(key, nil) {
				t.Fatalf("accepted a misplaced or short value of %s", key)
			}
			if bytes.Equal(value[stampBytes:], s.Append(nil, key, i*977+1)[stampBytes:]) {
				t.Fatalf("two versions of %s have the same text", key)
			}
			for at := range value {
				value[at] ^= 1
				if s.Verify(key, value) {
					t.Fatalf("accepted damage at byte %d of %s", at, key)
				}
				value[at] ^= 1
			}
		}
	}
}

func TestMixedSizesAreLogUniform(t *testing.T) {
	s := generate(t, "medium", Sizes{100, 10000})
	var lengths []int
	for i := range 5001 {
		lengths = append(lengths, len(s.Append(nil, fmt.Append(nil, i), 0)))
	}
	slices.Sort(lengths)
	low, median, high := lengths[0], lengths[2500], lengths[5000]
	if low < 100 || low > 105 || median < 900 || median > 1100 || high < 9500 || high > 10000 {
		t.Errorf("smallest %d, median %d, largest %d; want about 100, 1000, 10000", low, median, high)
	}
}

func FuzzVerify(f *testing.F) {
	s := generate(f, "medium", Sizes{MinSize, 64})
	f.Add([]byte("key"), s.Append(nil, []byte("key"), 7))
	f.Fuzz(func(t *testing.T, key, value []byte) {
		made := false
		for version := range uint64(versionMask + 1) {
			made = made || bytes.Equal(value, s.Append(nil, key, version))
		}
		if got := s.Verify(key, value); got != made {
			t.Errorf("Verify = %v, want %v", got, made)
		}
	})
}

func BenchmarkAppend(b *testing.B) {
	s := generate(b, "medium", Fixed(1024))
	key, value := make([]byte, 16), make([]byte, 0, 1024)
	for i := uint64(0); b.Loop(); i++ {
		binary.BigEndian.PutUint64(key, i)
		s.Append(value, key, i)
	}
}
