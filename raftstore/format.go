package raftstore

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/internal/wire"
)

// valueVersion is the first byte of every value that this package puts in a store.
// Entries and stable values share it, and it stands for their keys too: raft rewrites
// its term at every start, so that value tells whether a later version has run the node.
const valueVersion = 1

// checkValue refuses a value of another version. The store has verified its checksum.
func checkValue(name string, value []byte) error {
	if len(value) == 0 {
		return checkVersion(name, 0, valueVersion)
	}
	return checkVersion(name, uint32(value[0]), valueVersion)
}

func checkVersion(name string, version, known uint32) error {
	if version == 0 {
		return fmt.Errorf("%s has no format version: %w", name, db.ErrCorrupt)
	}
	return wire.CheckVersion(name, uint64(version), uint64(known))
}

const (
	magicBytes = 12
	stampBytes = magicBytes + 4 + 8
)

// A format is a kind of byte stream, which its stamp identifies. The stamp has a checksum
// of its own, so that damage is not taken for a new version, whatever else that changes.
type format struct {
	name    string // for errors
	magic   string // of magicBytes
	version uint32
}

var (
	stateFormat = format{name: "state snapshot", magic: "sluice state", version: 1}
	fileFormat  = format{name: "snapshot file", magic: "sluice snaps", version: 1}
)

func (f format) stamp() []byte {
	b := binary.BigEndian.AppendUint32([]byte(f.magic), f.version)
	return binary.BigEndian.AppendUint64(b, xxhash.Sum64(b))
}

func (f format) check(stamp [stampBytes]byte) error {
	found := format{magic: f.magic, version: binary.BigEndian.Uint32(stamp[magicBytes:])}
	if !bytes.Equal(stamp[:], found.stamp()) {
		return fmt.Errorf("not a %s, or its format stamp is damaged: %w", f.name, db.ErrCorrupt)
	}
	return checkVersion(f.name, found.version, f.version)
}
