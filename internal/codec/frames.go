package codec

import (
	"encoding/binary"
	"runtime"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/sluice/sluice/internal/keys"
)

const (
	maxCoders   = 8 // each holds about a megabyte
	windowBytes = 256 << 10
	// From hugeBytes on, room for the output is made at once. Growing it would leave five times its size in garbage.
	hugeBytes = 4 << 20
)

// Frames holds the library coders, which the stores of a pool share.
type Frames struct {
	encoder *zstd.Encoder
	decoder frameDecoder
}

// frameDecoder is a zstd.Decoder. It appends to dst, and does not promise to use dst's memory.
type frameDecoder interface {
	DecodeAll(src, dst []byte) ([]byte, error)
}

// NewFrames returns coders that need no closing.
func NewFrames() (*Frames, error) {
	coders := min(runtime.GOMAXPROCS(0), maxCoders)
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest),
		zstd.WithAllLitEntropyCompression(true), // or text without repeats stays raw
		zstd.WithEncoderCRC(false), zstd.WithEncoderConcurrency(coders),
		zstd.WithWindowSize(windowBytes), zstd.WithLowerEncoderMem(true))
	if err != nil {
		return nil, err
	}
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(coders), zstd.WithDecodeAllCapLimit(true))
	return &Frames{encoder, decoder}, err
}

var lz4Compressors = sync.Pool{New: func() any { return new(lz4.Compressor) }}

// looksRandom tries a few parts of a long input, so that little time and memory go to one that will not compress.
func (f *Frames) looksRandom(src []byte, kind keys.Kind) bool {
	const longBytes, parts, partBytes = 256 << 10, 4, 8 << 10
	if len(src) < longBytes {
		return false
	}
	var sample []byte
	for part := range parts {
		sample = append(sample, src[len(src)/parts*part:][:partBytes]...)
	}
	out := f.encode(nil, sample, kind)
	return out == nil || !saves(len(sample), len(out))
}

// encode appends src's length and its compressed form, or returns nil.
func (f *Frames) encode(dst, src []byte, kind keys.Kind) []byte {
	if len(src) > keys.MaxValueBytes || f.looksRandom(src, kind) {
		return nil
	}
	dst = binary.AppendUvarint(dst, uint64(len(src)))
	if len(src) >= hugeBytes && cap(dst)-len(dst) < len(src) {
		// Unlike slices.Grow, make need not touch the pages that stay unused.
		dst = append(make([]byte, 0, len(dst)+len(src)), dst...)
	}
	switch kind {
	case keys.ZSTD:
		return f.encoder.EncodeAll(src, dst)
	case keys.LZ4:
		compressor := lz4Compressors.Get().(*lz4.Compressor)
		defer lz4Compressors.Put(compressor)
		dst = slices.Grow(dst, len(src))
		if n, err := compressor.CompressBlock(src, dst[len(dst):len(dst)+len(src)]); n > 0 && err == nil {
			return dst[:len(dst)+n]
		}
	}
	return nil
}

// decode reports whether src fills out exactly. It may use out's spare capacity.
func (f *Frames) decode(out, src []byte, kind keys.Kind) bool {
	switch kind {
	case keys.ZSTD:
		got, err := f.decoder.DecodeAll(src, out[:0])
		if err != nil || len(got) != len(out) {
			return false
		}
		if len(got) > 0 && &got[0] != &out[0] {
			copy(out, got)
		}
		return true
	case keys.LZ4:
		n, err := lz4.UncompressBlock(src, out)
		return err == nil && n == len(out)
	}
	return false
}
