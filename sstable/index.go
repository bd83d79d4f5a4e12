package sstable

import (
	"bytes"
	"encoding/binary"
	"math"
	"sort"

	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
)

const (
	countBytes    = 4
	indexRowBytes = 10
	maxTableBytes = math.MaxUint32
)

// extent is a part of the file, its checksum included.
type extent struct{ start, end int64 }

func (e extent) size() int { return int(e.end - e.start) }

// position names a block by its section, and its number there.
type position struct{ section, block int }

// Block locates a data block.
type Block struct {
	extent
	position
	entries int
}

// indexPage lists the blocks of a section.
type indexPage []byte

func (p indexPage) count() int       { return int(binary.LittleEndian.Uint32(p)) }
func (p indexPage) row(i int) []byte { return p[countBytes+i*indexRowBytes:] }
func (p indexPage) end(i int) int64  { return int64(binary.LittleEndian.Uint32(p.row(i))) }
func (p indexPage) keyEnd(i int) int { return int(binary.LittleEndian.Uint32(p.row(i)[6:])) }

func (p indexPage) separator(i int) []byte {
	from := 0
	if i > 0 {
		from = p.keyEnd(i - 1)
	}
	return p.row(p.count())[from:p.keyEnd(i)]
}

// search returns the first block that may hold key or a later one, or else the last.
func (p indexPage) search(key []byte) int {
	return sort.Search(p.count()-1, func(i int) bool { return bytes.Compare(p.separator(i), key) >= 0 })
}

func (p indexPage) block(s *section, at position) Block {
	start := s.data.start
	if at.block > 0 {
		start = p.end(at.block - 1)
	}
	return Block{extent{start, p.end(at.block)}, at, int(binary.LittleEndian.Uint16(p.row(at.block)[4:]))}
}

// blockFor returns the block that would hold key, given that p is the page of section i.
func (p indexPage) blockFor(sections summary, i int, key []byte) Block {
	return p.block(&sections[i], position{i, p.search(key)})
}

// valid reports whether the other methods are safe, and the blocks tile data.
func (p indexPage) valid(data extent) bool {
	if len(p) < countBytes || p.count() < 1 || p.count() > (len(p)-countBytes)/indexRowBytes {
		return false
	}
	end, keyEnd := data.start, 0
	for i := range p.count() {
		if p.end(i) <= end+wire.ChecksumBytes || p.keyEnd(i) < keyEnd {
			return false
		}
		end, keyEnd = p.end(i), p.keyEnd(i)
	}
	return end == data.end && keyEnd == len(p.row(p.count()))
}

// indexBuilder gathers an index page.
type indexBuilder struct{ rows, separators []byte }

func (b *indexBuilder) add(end int64, entries int, separator []byte) {
	b.separators = append(b.separators, separator...)
	b.rows = binary.LittleEndian.AppendUint32(b.rows, uint32(end))
	b.rows = binary.LittleEndian.AppendUint16(b.rows, uint16(min(entries, math.MaxUint16)))
	b.rows = binary.LittleEndian.AppendUint32(b.rows, uint32(len(b.separators)))
}

func (b *indexBuilder) size() int { return len(b.rows) + len(b.separators) }

// finish appends the page, and empties b.
func (b *indexBuilder) finish(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(b.rows)/indexRowBytes))
	dst = append(append(dst, b.rows...), b.separators...)
	b.rows, b.separators = b.rows[:0], b.separators[:0]
	return dst
}

// separate returns a short key at or after last and before next.
func separate(last, next []byte) []byte {
	if n := keys.SharedPrefix(last, next) + 1; n < len(last) && n < len(next) {
		return next[:n]
	}
	return last
}
