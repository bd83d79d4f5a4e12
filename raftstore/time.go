package raftstore

import (
	"encoding/binary"
	"time"
)

// timeBytes holds seconds and nanoseconds apart, because 64 bits of nanoseconds
// cannot hold the zero time.
const timeBytes = 8 + 4

func appendTime(b []byte, t time.Time) []byte {
	b = binary.BigEndian.AppendUint64(b, uint64(t.Unix()))
	return binary.BigEndian.AppendUint32(b, uint32(t.Nanosecond()))
}

func decodeTime(b []byte) time.Time {
	return time.Unix(int64(binary.BigEndian.Uint64(b)), int64(binary.BigEndian.Uint32(b[8:]))).UTC()
}
