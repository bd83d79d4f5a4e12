package sstable

import (
	"encoding/binary"

	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/prefix"
	"github.com/sluice/sluice/internal/wire"
)

const (
	magic         = "SluiceT\n"
	formatVersion = 2
	footerBytes   = 48
)

// Meta describes a table. The manifest holds a copy, so that opening a store reads no table.
type Meta struct {
	ID            uint64 // random
	Bytes         int64
	IndexOffset   int64
	SummaryOffset int64
	Entries       int64
	Adds          int64 // of those
	Span          keys.Span
	Samples       [][]byte    // key prefixes that divide the table's bytes evenly
	Prefixes      prefix.Rule // by which its prefix filters were made; it has none if that is zero

	// SeqBase is added to every sequence number in the file. An ingested table learns
	// it only once it is written; its own summary holds a lower bound.
	SeqBase        keys.Seq
	MinSeq, MaxSeq keys.Seq // as in the file

	ExpiringBytes int64
	Deadlines     [4]int64 // by which each quarter of ExpiringBytes has expired
}

// Oldest returns the table's first sequence number in the store's order.
func (m *Meta) Oldest() keys.Seq { return m.SeqBase + m.MinSeq }

// Newest returns the last.
func (m *Meta) Newest() keys.Seq { return m.SeqBase + m.MaxSeq }

// Expiring reports whether any entry has a deadline.
func (m *Meta) Expiring() bool { return m.Deadlines[0] != 0 }

// ExpiredBytes estimates how much of the table has expired at now.
func (m *Meta) ExpiredBytes(now int64) (n int64) {
	for _, deadline := range m.Deadlines {
		if deadline <= now {
			n += m.ExpiringBytes
		}
	}
	return n / int64(len(m.Deadlines))
}

// Append appends m's encoding, with its keys as the next in c's series.
func (m *Meta) Append(b []byte, c *KeyCoder) []byte {
	b = wire.AppendInts(b, m.ID, m.SeqBase, m.MinSeq, m.MaxSeq)
	b = wire.AppendInts(b, m.Bytes, m.IndexOffset, m.SummaryOffset, m.Entries, m.ExpiringBytes)
	b = wire.AppendInts(b, m.Deadlines[:]...)
	b = c.Append(c.Append(b, m.Span.Start), m.Span.End)
	return m.Prefixes.Append(wire.AppendInts(c.AppendList(b, m.Samples), m.Adds))
}

// DecodeMeta reads what Append wrote. The result may share d's memory.
func DecodeMeta(d *wire.Decoder, c *KeyCoder) Meta {
	m := Meta{
		ID: d.Uint(), SeqBase: d.Uint(), MinSeq: d.Uint(), MaxSeq: d.Uint(),
		Bytes: d.Int(), IndexOffset: d.Int(), SummaryOffset: d.Int(), Entries: d.Int(), ExpiringBytes: d.Int(),
		Deadlines: [4]int64{d.Int(), d.Int(), d.Int(), d.Int()},
		Span:      keys.Span{Start: c.Read(d), End: c.Read(d)},
		Samples:   c.ReadList(d),
	}
	if c != nil { // version 2
		m.Adds, m.Prefixes = d.Int(), prefix.Decode(d)
	}
	return m
}

func (m *Meta) salt(offset int64) uint64 { return m.ID ^ uint64(offset) }

func (m *Meta) appendFooter(b []byte) []byte {
	from := len(b)
	b = append(b, magic...)
	for _, field := range []uint64{formatVersion, m.ID, uint64(m.IndexOffset), uint64(m.SummaryOffset)} {
		b = binary.LittleEndian.AppendUint64(b, field)
	}
	return wire.Seal(b, from, 0)
}

func versionIn(footer []byte) uint64 { return binary.LittleEndian.Uint64(footer[len(magic):]) }

// decodeFooter returns the part of a table's Meta that locates the rest.
func decodeFooter(name string, footer []byte, size int64) (Meta, error) {
	damage := &wire.Damage{File: name, Offset: size - footerBytes, Detail: "table footer is damaged"}
	b, ok := wire.Unseal(footer, 0)
	if !ok || len(footer) != footerBytes || string(b[:len(magic)]) != magic {
		return Meta{}, damage
	}
	if err := wire.CheckVersion(name, versionIn(b), formatVersion); err != nil {
		return Meta{}, err
	}
	m := Meta{
		ID:            binary.LittleEndian.Uint64(b[16:]),
		IndexOffset:   int64(binary.LittleEndian.Uint64(b[24:])),
		SummaryOffset: int64(binary.LittleEndian.Uint64(b[32:])),
		Bytes:         size,
	}
	if !m.LaidOut() {
		return Meta{}, damage
	}
	return m, nil
}

// LaidOut reports whether m's offsets lie in order within the file.
func (m *Meta) LaidOut() bool {
	return 0 <= m.IndexOffset && m.IndexOffset <= m.SummaryOffset && m.SummaryOffset <= m.Bytes-footerBytes && m.Bytes <= maxTableBytes
}
