package dataset

import (
	"fmt"
	"math"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

func generate(t testing.TB, name string, sizes Sizes) *Set {
	t.Helper()
	s, err := Generate(name, sizes)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// ratios compresses values in units of the given number of records.
func ratios(t *testing.T, s *Set, records int) (lz4Ratio, zstdRatio float64) {
	t.Helper()
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest),
		zstd.WithAllLitEntropyCompression(true), zstd.WithEncoderCRC(false))
	if err != nil {
		t.Fatal(err)
	}
	var compressor lz4.Compressor
	var raw, lz4Bytes, zstdBytes int
	for unit := range 512 / records {
		var block []byte
		for i := range records {
			block = s.Append(block, fmt.Appendf(nil, "%d/%d", unit, i), uint64(unit))
		}
		n, err := compressor.CompressBlock(block, make([]byte, lz4.CompressBlockBound(len(block))))
		if err != nil {
			t.Fatal(err)
		}
		raw += len(block)
		lz4Bytes += n
		zstdBytes += len(encoder.EncodeAll(block, nil))
	}
	return float64(raw) / float64(lz4Bytes), float64(raw) / float64(zstdBytes)
}

func TestRatiosMatchTheCaseStudy(t *testing.T) {
	for _, want := range []struct {
		name      string
		lz4, zstd float64
	}{{"low", 1.01, 1.54}, {"medium", 1.36, 2.11}, {"high", 1.89, 3.74}, {"random", 1, 1}} {
		s := generate(t, want.name, Fixed(1024))
		// A record alone pays for its own frame and entropy table.
		for records, tolerance := range map[int]float64{32: 0.05, 1: 0.16} {
			gotLZ4, gotZSTD := ratios(t, s, records)
			t.Logf("%s, %d records: LZ4 %.2f, ZSTD %.2f", want.name, records, gotLZ4, gotZSTD)
			if math.Abs(gotLZ4/want.lz4-1) > 0.05 || math.Abs(gotZSTD/want.zstd-1) > tolerance {
				t.Errorf("%s, %d records: want LZ4 %.2f, ZSTD %.2f", want.name, records, want.lz4, want.zstd)
			}
		}
	}
}

func TestGenerateRejects(t *testing.T) {
	if _, err := Generate("middling", Fixed(1024)); err == nil {
		t.Error("accepted an unknown name")
	}
	for _, sizes := range []Sizes{{}, Fixed(MinSize - 1), Fixed(MaxSize + 1), {200, 100}} {
		if _, err := Generate("low", sizes); err == nil {
			t.Errorf("accepted sizes %v", sizes)
		}
	}
}
