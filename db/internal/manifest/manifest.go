package manifest

import (
	"slices"

	"github.com/sluice/sluice/internal/expiry"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/prefix"
	"github.com/sluice/sluice/internal/rangedel"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/sstable"
	"github.com/sluice/sluice/wal"
)

// Manifest is one state of a store. Once saved it is never changed: change a Clone.
type Manifest struct {
	StoreID    uint64
	FlushedSeq keys.Seq // tables and Deletes hold every write up to it
	NextFile   uint64
	// AppendLimit is above the number of every appended key, even one that a crash has lost.
	AppendLimit uint64

	Volumes   []Volume
	LogVolume uint64
	Logs      []wal.File // none after a clean close

	Books   [][]byte     // the codec's
	Fences  [][]byte     // keys at which every new table is cut
	Deletes rangedel.Set // ranges whose deleted keys may still be in tables
	Expired expiry.Marks // they cover the values that readers have found expired

	Prefixes prefix.Rule // for new tables

	// Levels holds the sorted runs, oldest first. Where tables overlap, the higher is the newer.
	Levels [][]*Table

	stored stored
}

// NextBytes is about the most that saving the manifest after a merge writes, which is if it replaces every part.
func (m *Manifest) NextBytes() int64 { return m.stored.bytes() + m.stored.bytes()/8 }

// RoomBytes is the free space to keep for manifests, which lets them grow.
func (m *Manifest) RoomBytes() int64 { return 2 * m.stored.bytes() }

// HomeVolume is the id of the volume that holds the manifest.
const HomeVolume = 0

// Volume is a directory that the store uses.
type Volume struct {
	ID      uint64
	Dir     string // where it last was, for messages
	Learned ratelimit.Budget
}

// Table is a live table.
type Table struct {
	sstable.Meta
	Num    uint64
	Volume uint64

	CleanSeq    keys.Seq // it holds nothing that a range deleted up to here covers
	ShadowBytes int64    // estimated: what merging it to the bottom would free
	PinnedBytes int64    // kept only for snapshots

	// A merge that ends a step within a table trims it: Span.Start moves up, and nobody
	// may read the keys before it, which are still in the file.
	TrimmedBytes int64  // about how much of the file they take; 0 if it is whole
	FileStart    []byte // of a trimmed table: the first key in the file
}

// Trim returns t without the keys before start, which take about so many bytes of the file.
func (t *Table) Trim(start []byte, bytes int64) *Table {
	trimmed := *t
	trimmed.FileStart, trimmed.Span.Start = t.FileMeta().Span.Start, start
	trimmed.TrimmedBytes = min(max(bytes, t.TrimmedBytes, 1), t.Bytes-1)
	left := float64(t.Bytes-trimmed.TrimmedBytes) / float64(t.Bytes-t.TrimmedBytes)
	trimmed.ShadowBytes = int64(float64(t.ShadowBytes) * left)
	trimmed.PinnedBytes = int64(float64(t.PinnedBytes) * left)
	return &trimmed
}

// FileMeta describes t's whole file, with any keys that have been trimmed off.
func (t *Table) FileMeta() *sstable.Meta {
	if t.TrimmedBytes == 0 {
		return &t.Meta
	}
	meta := t.Meta
	meta.Span.Start = t.FileStart
	return &meta
}

// Clone returns a copy whose lists may be changed. The tables are shared.
func (m *Manifest) Clone() *Manifest {
	c := *m
	c.Volumes, c.Logs, c.Books = slices.Clone(m.Volumes), slices.Clone(m.Logs), slices.Clone(m.Books)
	c.Levels = make([][]*Table, len(m.Levels))
	for i, level := range m.Levels {
		c.Levels[i] = slices.Clone(level)
	}
	return &c
}

// Tables returns every table.
func (m *Manifest) Tables() []*Table { return slices.Concat(m.Levels...) }

// levelsDisjoint is the invariant that each level's tables are in order and share no key.
func (m *Manifest) levelsDisjoint() bool {
	for _, level := range m.Levels {
		for i, t := range level {
			if len(t.Span.End) == 0 || t.Span.Empty() || i > 0 && keys.Before(t.Span.Start, level[i-1].Span.End) {
				return false
			}
		}
	}
	return true
}
