package sstable

import (
	"bytes"
	"encoding/binary"
	"math"
	"runtime"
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

// indexPage lists the blocks of a section. It holds their separators without the prefix that they all share.
type indexPage []byte

func (p indexPage) count() int        { return int(binary.LittleEndian.Uint32(p)) }
func (p indexPage) row(i int) []byte  { return p[countBytes+i*indexRowBytes:] }
func (p indexPage) end(i int) int64   { return int64(binary.LittleEndian.Uint32(p.row(i))) }
func (p indexPage) entries(i int) int { return int(binary.LittleEndian.Uint16(p.row(i)[4:])) }
func (p indexPage) keyEnd(i int) int  { return int(binary.LittleEndian.Uint32(p.row(i)[6:])) }

func (p indexPage) suffix(i int) []byte {
	from := 0
	if i > 0 {
		from = p.keyEnd(i - 1)
	}
	return p.row(p.count())[from:p.keyEnd(i)]
}

// separator returns block i's separator, in new memory.
func (p indexPage) separator(s *section, i int) []byte {
	return append(s.last.bytes()[:s.prefixBytes], p.suffix(i)...)
}

// compare is bytes.Compare of block i's separator and key.
func (p indexPage) compare(s *section, i int, key []byte) int {
	if order := s.comparePrefix(key); order != 0 {
		return order
	}
	return bytes.Compare(p.suffix(i), key[s.prefixBytes:])
}

// endsBefore reports whether block i's separator lies before end, where an empty end is past every key.
func (p indexPage) endsBefore(s *section, i int, end []byte) bool {
	return len(end) == 0 || p.compare(s, i, end) < 0
}

// search returns the first block that may hold key or a later one, or else the last.
func (p indexPage) search(s *section, key []byte) int {
	switch order := s.comparePrefix(key); {
	case order > 0:
		return 0
	case order < 0:
		return p.count() - 1
	}
	key = key[s.prefixBytes:]
	p.touch()
	return sort.Search(p.count()-1, func(i int) bool { return bytes.Compare(p.suffix(i), key) >= 0 })
}

// touch loads the whole page. A search of a page that the processor has not cached
// would otherwise wait for a dozen of its lines, one after another.
func (p indexPage) touch() {
	var sum byte
	for i := 0; i < len(p); i += lineBytes {
		sum += p[i]
	}
	runtime.KeepAlive(sum)
}

func (p indexPage) block(s *section, at position) Block {
	start := s.data.start
	if at.block > 0 {
		start = p.end(at.block - 1)
	}
	return Block{extent{start, p.end(at.block)}, at, p.entries(at.block)}
}

// blockFor returns the block that would hold key, given that p is the page of section i.
func (p indexPage) blockFor(sections summary, i int, key []byte) Block {
	return p.block(&sections[i], position{i, p.search(&sections[i], key)})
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
type indexBuilder struct {
	rows []indexRow
	// first is the first separator. All share prefixBytes of it.
	first       []byte
	prefixBytes int
	rests       []byte // what each separator has beyond the prefix as it then stood
	wholeBytes  int    // of the separators with their prefix
}

type indexRow struct {
	end                  int64
	entries              int
	prefixBytes, restEnd int
}

func (b *indexBuilder) add(end int64, entries int, separator []byte) {
	b.prefixBytes = b.prefixWith(separator)
	if len(b.rows) == 0 {
		b.first = append(b.first[:0], separator...)
	}
	b.rests = append(b.rests, separator[b.prefixBytes:]...)
	b.rows = append(b.rows, indexRow{end, entries, b.prefixBytes, len(b.rests)})
	b.wholeBytes += len(separator)
}

// prefixWith returns the length that the prefix would have with one more separator.
func (b *indexBuilder) prefixWith(separator []byte) int {
	if len(b.rows) == 0 {
		return len(separator)
	}
	return keys.SharedPrefix(b.first[:b.prefixBytes], separator)
}

// sizeWith returns the size that the page would have with one more separator.
func (b *indexBuilder) sizeWith(separator []byte) int {
	return (len(b.rows)+1)*(indexRowBytes-b.prefixWith(separator)) + b.wholeBytes + len(separator)
}

// finish appends the page, and empties b.
func (b *indexBuilder) finish(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(b.rows)))
	regained := 0 // bytes that were in the prefix when their separators came, and no longer are
	for _, row := range b.rows {
		regained += row.prefixBytes - b.prefixBytes
		dst = binary.LittleEndian.AppendUint32(dst, uint32(row.end))
		dst = binary.LittleEndian.AppendUint16(dst, uint16(min(row.entries, math.MaxUint16)))
		dst = binary.LittleEndian.AppendUint32(dst, uint32(regained+row.restEnd))
	}
	restStart := 0
	for _, row := range b.rows {
		dst = append(dst, b.first[b.prefixBytes:row.prefixBytes]...)
		dst = append(dst, b.rests[restStart:row.restEnd]...)
		restStart = row.restEnd
	}
	b.rows, b.rests, b.wholeBytes = b.rows[:0], b.rests[:0], 0
	return dst
}

// separate returns a short key at or after last and before next.
func separate(last, next []byte) []byte {
	if n := keys.SharedPrefix(last, next) + 1; n < len(last) && n < len(next) {
		return next[:n]
	}
	return last
}

// finalSeparator returns a key at or after a table's last one. It is that key, unless much of it
// can be left out without making it share less with the separator before.
func finalSeparator(previous, last []byte) []byte {
	for i := keys.SharedPrefix(previous, last); i < len(last)-chunkBytes; i++ {
		if last[i] < math.MaxUint8 {
			return append(last[:i:i], last[i]+1)
		}
	}
	return last
}
