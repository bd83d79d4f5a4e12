package wire

import (
	"errors"
	"fmt"
)

var (
	// ErrCorrupt classifies every Damage.
	ErrCorrupt = errors.New("store is damaged")
	// ErrNewerFormat means that a later version of Sluice wrote a file.
	ErrNewerFormat = errors.New("written by a newer version of Sluice")
)

// Damage says where stored bytes are wrong.
type Damage struct {
	File   string
	Offset int64
	Detail string
}

func (d *Damage) Error() string {
	return fmt.Sprintf(`%s at offset %d: %s; run "sluice check" to list the damage`, d.File, d.Offset, d.Detail)
}

// Is makes a Damage match ErrCorrupt.
func (d *Damage) Is(target error) bool { return target == ErrCorrupt }

// CheckVersion refuses a format newer than known. Call it only on bytes whose
// checksum matched, so that damage is not mistaken for a new format.
func CheckVersion(file string, version, known uint64) error {
	if version > known {
		return fmt.Errorf("%s: %w: it has format %d, and this build reads up to %d", file, ErrNewerFormat, version, known)
	}
	return nil
}

// OpenFile checks a small file made of a magic string, a version, fields and a
// checksum, and returns a decoder of the fields.
func OpenFile(file string, data []byte, magic string, knownVersion uint64) (*Decoder, error) {
	body, ok := Unseal(data, 0)
	d := &Decoder{Rest: body}
	if string(d.take(uint64(len(magic)))) != magic {
		return nil, &Damage{File: file, Detail: "not a Sluice file, or its header is damaged"}
	}
	if !ok {
		return nil, &Damage{File: file, Detail: "checksum mismatch"}
	}
	d.Version = d.Uint()
	return d, CheckVersion(file, d.Version, knownVersion)
}
