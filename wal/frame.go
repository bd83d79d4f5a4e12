package wal

import (
	"encoding/binary"
	"math/bits"

	"github.com/cespare/xxhash/v2"

	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/vfs"
)

const (
	magic         = "SluL"
	formatVersion = 2 // 1 has no Add
	headerBytes   = 48
	// firstFrame follows the label, an empty frame that says whose the file is and is never rewritten.
	firstFrame = vfs.SectorBytes
)

// File names one of the log's files, as the manifest lists it.
type File struct {
	Num   uint64
	Bytes int64
}

type header struct {
	version     uint32
	length      uint64
	first, last keys.Seq
	bodySum     uint64
}

func salt(storeID, fileNum uint64, offset int64) uint64 {
	return storeID ^ bits.Reverse64(fileNum) ^ uint64(offset)
}

func frameBytes(bodyBytes int64) int64 {
	return (headerBytes + bodyBytes + vfs.SectorBytes - 1) &^ (vfs.SectorBytes - 1)
}

// encodeFrame fills frame, whose size comes from frameBytes.
func encodeFrame(frame []byte, first, last keys.Seq, pieces [][]byte, salt uint64) {
	end := headerBytes
	for _, p := range pieces {
		end += copy(frame[end:], p)
	}
	clear(frame[end:])
	b := binary.LittleEndian.AppendUint32(append(frame[:0], magic...), formatVersion)
	for _, field := range [...]uint64{uint64(end - headerBytes), first, last, xxhash.Sum64(frame[headerBytes:end])} {
		b = binary.LittleEndian.AppendUint64(b, field)
	}
	wire.Seal(b, 0, salt)
}

func decodeHeader(sector []byte, salt uint64) (header, bool) {
	if len(sector) < headerBytes || string(sector[:len(magic)]) != magic {
		return header{}, false
	}
	b, ok := wire.Unseal(sector[:headerBytes], salt)
	field := func(offset int) uint64 { return binary.LittleEndian.Uint64(b[offset:]) }
	return header{binary.LittleEndian.Uint32(b[4:]), field(8), field(16), field(24), field(32)}, ok
}
