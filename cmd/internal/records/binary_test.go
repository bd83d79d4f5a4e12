package records

import (
	"bytes"
	"errors"
	"slices"
	"testing"
)

func TestBinaryNoticesAnyCutOrFlip(t *testing.T) {
	file := encode(t, Binary, awkwardRecords()[:10])
	for i := range file {
		if _, err := decode(file[:i], ReadOptions{Format: Binary}); !errors.Is(err, errTruncated) && !errors.Is(err, errNotBinary) {
			t.Errorf("cut at %d: got %v", i, err)
		}
		flipped := bytes.Clone(file)
		flipped[i] ^= 0x10
		if _, err := decode(flipped, ReadOptions{}); err == nil {
			t.Errorf("a flip at %d went unnoticed", i)
		}
	}
	if _, err := decode(slices.Concat(file, file), ReadOptions{}); err == nil {
		t.Error("a second export after the first was ignored")
	}
}

func TestBinaryNoticesADroppedBlock(t *testing.T) {
	rec := Record{Value: make([]byte, blockBytes)}
	file := encode(t, Binary, []Record{rec, rec})
	header := len(binaryMagic) + 4
	file = slices.Delete(file, header, header+4+len(appendRecord(nil, rec))+8)
	if _, err := decode(file, ReadOptions{}); !errors.Is(err, errDamaged) {
		t.Errorf("got %v, want damage", err)
	}
}

// FuzzCutRecord reaches the decoder that checksums shield from FuzzRead.
func FuzzCutRecord(f *testing.F) {
	for _, rec := range awkwardRecords()[:5] {
		f.Add(appendRecord(nil, rec))
	}
	f.Fuzz(func(t *testing.T, block []byte) {
		if rec, _, ok := cutRecord(block); ok {
			wantRoundTrip(t, Binary, []Record{rec})
		}
	})
}
