// Package keys defines what the tree holds: versions of keys, and ranges of keys.
package keys

import (
	"bytes"
	"cmp"
	"math"
)

// The limits on what users may store.
const (
	MaxKeyBytes   = 64 << 10
	MaxValueBytes = 256 << 20
	MaxBatchBytes = 1 << 30
)

// Seq numbers writes in commit order, from 1.
type Seq = uint64

// MaxSeq is later than every write.
const MaxSeq Seq = math.MaxUint64

// Entry is one version of a key.
type Entry struct {
	Key     []byte
	Seq     Seq
	Payload Payload
}

// Compare orders entries by key, and the versions of a key newest first.
func Compare(a, b *Entry) int {
	if c := bytes.Compare(a.Key, b.Key); c != 0 {
		return c
	}
	return cmp.Compare(b.Seq, a.Seq)
}

// Direction is the way that a Cursor moves.
type Direction bool

// The two directions.
const (
	Forward  Direction = false
	Backward Direction = true
)

// Cursor walks sorted entries. Its moves return nil at the end or after an
// error, and an entry is valid until the next move.
type Cursor interface {
	// Seek goes Forward to the first entry at or after key, or Backward to the
	// last entry before key. An empty key starts from the very end.
	Seek(key []byte, dir Direction) *Entry
	// Step moves on in the direction of the last Seek.
	Step() *Entry
	Err() error
}
