package keys

import "encoding/binary"

// Payload is what a write says about a key. It has one form from the batch
// through log, memtable, table and cache:
//
//	| kind, and 0x80 if a deadline follows | deadline: Unix nanoseconds, 8 bytes | body |
type Payload []byte

// Kind says how to read a payload's body.
type Kind byte

// The kinds of payload. Those from Raw on leave the key with a value.
const (
	Delete      Kind = iota // no body; with a deadline, what is left of an expired value that an Add may have seen
	DeleteRange             // the end of the range; only in batches
	Raw                     // the value itself
	LZ4                     // its length, then an LZ4 block
	ZSTD                    // its length, then a Zstandard frame

	Add       Kind = 8  // a change to the version beneath; see package counter
	FirstBook Kind = 16 // coded with the store's code book number Kind-FirstBook
)

// Packed reports whether a body of this kind is a compressed value.
func (k Kind) Packed() bool { return k > Raw && k != Add }

const (
	hasDeadline   = 0x80
	deadlineBytes = 8

	// MaxHeaderBytes is the most that AppendHeader appends.
	MaxHeaderBytes = 1 + deadlineBytes
)

// Tombstone is the payload of a deleted key.
var Tombstone = Payload{byte(Delete)}

// AppendHeader begins a payload. A zero deadline means never.
func AppendHeader(dst []byte, kind Kind, deadline int64) []byte {
	if deadline == 0 {
		return append(dst, byte(kind))
	}
	return binary.LittleEndian.AppendUint64(append(dst, byte(kind)|hasDeadline), uint64(deadline))
}

// Valid reports whether the other methods are safe to call.
func (p Payload) Valid() bool {
	return len(p) > 0 && (p[0]&hasDeadline == 0 || len(p) > deadlineBytes)
}

// Kind says how to read the body.
func (p Payload) Kind() Kind { return Kind(p[0] &^ hasDeadline) }

// Deadline is when the value expires, or 0 for never.
func (p Payload) Deadline() int64 {
	if p[0]&hasDeadline == 0 {
		return 0
	}
	return int64(binary.LittleEndian.Uint64(p[1:]))
}

// Body returns the bytes after the header.
func (p Payload) Body() []byte {
	if p[0]&hasDeadline == 0 {
		return p[1:]
	}
	return p[1+deadlineBytes:]
}
