package manifest

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/sstable"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/wal"
)

// Name is the manifest's file name.
const Name = "MANIFEST"

const (
	magic         = "SluiceM\n"
	formatVersion = 2
	// firstWithFields is the version from which tagged fields follow the levels.
	firstWithFields = 2
)

// Load reads the manifest in dir.
func Load(ctx context.Context, fs vfs.FS, dir string) (*Manifest, error) {
	path := filepath.Join(dir, Name)
	data, err := vfs.ReadSealed(ctx, fs, path)
	if err != nil {
		return nil, err
	}
	return Decode(path, data)
}

// Save replaces the manifest in dir, atomically and durably.
func (m *Manifest) Save(ctx context.Context, fs vfs.FS, dir string) error {
	data := m.Encode()
	m.fileBytes = int64(len(data))
	return vfs.WriteFile(ctx, fs, filepath.Join(dir, Name), data)
}

// Encode returns the contents of m's file.
func (m *Manifest) Encode() []byte {
	b := wire.AppendInts([]byte(magic), formatVersion, m.StoreID, m.FlushedSeq, m.NextFile, uint64(len(m.Volumes)))
	for _, v := range m.Volumes {
		b = wire.AppendBytes(wire.AppendInts(b, v.ID), []byte(v.Dir))
		b = wire.AppendInts(b, max(v.Learned.BytesPerSec, 0), max(v.Learned.IOPS, 0), int64(v.Learned.OpBytes))
	}
	b = wire.AppendInts(b, m.LogVolume, uint64(len(m.Logs)))
	for _, f := range m.Logs {
		b = wire.AppendInts(b, f.Num, uint64(f.Bytes))
	}
	var coder sstable.KeyCoder
	b = coder.AppendList(wire.AppendList(b, m.Books), m.Fences)
	deletes := slices.Collect(m.Deletes.All())
	b = wire.AppendInts(b, len(deletes))
	for _, f := range deletes {
		b = wire.AppendInts(coder.Append(coder.Append(b, f.Start), f.End), f.Seq)
	}
	b = wire.AppendInts(b, len(m.Levels))
	for _, level := range m.Levels {
		b = wire.AppendInts(b, len(level))
		for _, t := range level {
			b = wire.AppendInts(t.Append(b, &coder), t.Num, t.Volume, t.CleanSeq, uint64(t.ShadowBytes), uint64(t.PinnedBytes))
			b = wire.AppendInts(b, t.TrimmedBytes)
			if t.TrimmedBytes > 0 {
				b = coder.Append(b, t.FileStart)
			}
		}
	}
	b = m.appendFields(b)
	padding := -(len(b) + wire.ChecksumBytes) & (vfs.SectorBytes - 1)
	return wire.Seal(append(b, make([]byte, padding)...), 0, 0)
}

// Decode reads the contents of the file at path. The result shares data's memory.
func Decode(path string, data []byte) (*Manifest, error) {
	d, err := wire.OpenFile(path, data, magic, formatVersion)
	if err != nil {
		return nil, err
	}
	m := &Manifest{StoreID: d.Uint(), FlushedSeq: d.Uint(), NextFile: d.Uint(), fileBytes: int64(len(data))}
	for range d.Items() {
		m.Volumes = append(m.Volumes, Volume{d.Uint(), string(d.Bytes()), ratelimit.Budget{BytesPerSec: d.Int(), IOPS: d.Int(), OpBytes: int(d.Int())}})
	}
	m.LogVolume = d.Uint()
	for range d.Items() {
		m.Logs = append(m.Logs, wal.File{Num: d.Uint(), Bytes: d.Int()})
	}
	var coder *sstable.KeyCoder
	if d.Version > 1 {
		coder = new(sstable.KeyCoder)
	}
	m.Books, m.Fences = d.List(), coder.ReadList(d)
	for range d.Items() {
		m.Deletes = m.Deletes.With(rangedel.Fragment{Span: keys.Span{Start: coder.Read(d), End: coder.Read(d)}, Seq: d.Uint()})
	}
	for range d.Items() {
		var level []*Table
		for range d.Items() {
			t := &Table{
				Meta: sstable.DecodeMeta(d, coder), Num: d.Uint(), Volume: d.Uint(),
				CleanSeq: d.Uint(), ShadowBytes: d.Int(), PinnedBytes: d.Int(),
			}
			if d.Version > 1 {
				t.TrimmedBytes = d.Int()
			}
			if t.TrimmedBytes > 0 {
				t.FileStart = coder.Read(d)
			}
			if !t.LaidOut() || t.Entries == 0 || t.TrimmedBytes >= t.Bytes {
				d.Fail()
			}
			level = append(level, t)
		}
		m.Levels = append(m.Levels, level)
	}
	if d.Version >= firstWithFields {
		if err := m.decodeFields(path, d); err != nil {
			return nil, err
		}
	}
	if d.Failed || !m.levelsDisjoint() {
		return nil, &wire.Damage{File: path, Detail: "malformed manifest"}
	}
	return m, nil
}
