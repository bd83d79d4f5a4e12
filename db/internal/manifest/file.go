package manifest

import (
	"fmt"

	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/wal"
)

// Name is the manifest's file name.
const Name = "MANIFEST"

const (
	magic         = "SluiceM\n"
	partMagic     = "SluiceP\n"
	formatVersion = 2
)

// Encode returns a file that holds all of m, and needs no parts.
func (m *Manifest) Encode() []byte { return m.encodeRoot(nil, m.editFrom(new(contents))) }

// Decode reads what Encode returned. Errors call it path. The result shares data's memory.
func Decode(path string, data []byte) (*Manifest, error) {
	return decodeRoot(path, data, func(partName) (string, []byte, error) { return "", nil, malformed(path) })
}

// encodeRoot returns the file called Name. The edit is from the contents of the last part.
func (m *Manifest) encodeRoot(parts []part, edit []byte) []byte {
	b := wire.AppendInts([]byte(magic), formatVersion, m.StoreID, m.FlushedSeq, m.NextFile, uint64(len(m.Volumes)))
	for _, v := range m.Volumes {
		b = wire.AppendBytes(wire.AppendInts(b, v.ID), []byte(v.Dir))
		b = wire.AppendInts(b, max(v.Learned.BytesPerSec, 0), max(v.Learned.IOPS, 0), int64(v.Learned.OpBytes))
	}
	b = wire.AppendInts(b, m.LogVolume, uint64(len(m.Logs)))
	for _, f := range m.Logs {
		b = wire.AppendInts(b, f.Num, uint64(f.Bytes))
	}
	b = wire.AppendInts(b, len(parts))
	for _, p := range parts {
		b = wire.AppendInts(b, p.name.id)
	}
	return padAndSeal(m.appendFields(wire.AppendBytes(b, edit)))
}

// partSource returns the file of a part.
type partSource func(partName) (path string, data []byte, err error)

func decodeRoot(path string, data []byte, readPart partSource) (*Manifest, error) {
	d, err := wire.OpenFile(path, data, magic, formatVersion)
	if err != nil {
		return nil, err
	}
	m := &Manifest{StoreID: d.Uint(), FlushedSeq: d.Uint(), NextFile: d.Uint()}
	m.stored.rootBytes = len(data)
	for range d.Items() {
		m.Volumes = append(m.Volumes, Volume{d.Uint(), string(d.Bytes()), ratelimit.Budget{BytesPerSec: d.Int(), IOPS: d.Int(), OpBytes: int(d.Int())}})
	}
	m.LogVolume = d.Uint()
	for range d.Items() {
		m.Logs = append(m.Logs, wal.File{Num: d.Uint(), Bytes: d.Int()})
	}
	if d.Version == 1 {
		if m.readVersion1Contents(d); d.Failed {
			return nil, malformed(path)
		}
		return m, nil
	}

	var names []partName
	for range d.Items() {
		names = append(names, partName{d.Uint(), m.StoreID})
	}
	edit := d.Bytes()
	if err := m.decodeFields(path, d); err != nil {
		return nil, err
	}
	if d.Failed || len(names) > maxParts {
		return nil, malformed(path)
	}
	for _, name := range names {
		if err := m.applyPart(name, readPart); err != nil {
			return nil, err
		}
	}
	if !m.applyEdit(contentsAfter(m.stored.parts), edit) {
		return nil, malformed(path)
	}
	return m, nil
}

func encodePart(name partName, edit []byte) []byte {
	return padAndSeal(wire.AppendBytes(wire.AppendInts([]byte(partMagic), formatVersion, name.storeID, name.id), edit))
}

// applyPart reads the next of m's parts.
func (m *Manifest) applyPart(name partName, readPart partSource) error {
	path, data, err := readPart(name)
	if err != nil {
		return err
	}
	d, err := wire.OpenFile(path, data, partMagic, formatVersion)
	if err != nil {
		return err
	}
	if found := (partName{storeID: d.Uint(), id: d.Uint()}); found != name {
		return &wire.Damage{File: path, Detail: fmt.Sprintf("it is a copy of %s", found)}
	}
	if !m.applyEdit(contentsAfter(m.stored.parts), d.Bytes()) {
		return malformed(path)
	}
	m.stored.parts = append(m.stored.parts, part{name, len(data), m.contents()})
	return nil
}

func padAndSeal(b []byte) []byte {
	padding := -(len(b) + wire.ChecksumBytes) & (vfs.SectorBytes - 1)
	return wire.Seal(append(b, make([]byte, padding)...), 0, 0)
}

func malformed(path string) error { return &wire.Damage{File: path, Detail: "malformed manifest"} }
