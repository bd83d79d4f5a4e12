package sstable

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"

	"github.com/sluice/sluice/cache"
	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/vfs"
)

const (
	// blockBytes is the size of a block that needs no compressing. Larger ones would
	// shrink the index, but waste bandwidth at both ends of every scan.
	blockBytes = 4 << 10
	// A section ends when either page is a good size to fetch alone.
	maxIndexPageBytes = 4 << 10
	maxKeysPerSection = 4096
	// MaxPagesBytes bounds the pages that a writer holds, and a reader loads at once.
	MaxPagesBytes = 2 << 20
	// entrySlack covers an entry's lengths and the block's trailer, so that a huge value is copied once.
	entrySlack = 64
	// maxBackoffBlocks bounds how long incompressible data goes untried.
	maxBackoffBlocks = 64
)

// WriterOptions say how to write a table.
type WriterOptions struct {
	// A filter has FilterBits for each key, or up to MaxFilterBits where that is under 1% of the data.
	FilterBits, MaxFilterBits int
	SeqBase                   keys.Seq // see Meta
}

// Writer writes one table.
type Writer struct {
	reader *Reader // the table's, so that it starts with a warm cache
	out    io.Writer
	opts   WriterOptions
	offset int64
	survey survey

	block   blockBuilder
	lastKey []byte
	packed  []byte

	backoff, untried int // blocks to leave uncompressed: the last pause, and what is left of it

	index    indexBuilder
	hashes   []KeyHash
	sections summary // with the extents of pages relative to pages
	pages    []byte  // their checksums left blank until their offset is known
}

type blockBuilder struct {
	data              []byte
	entries, keyBytes int
	looseBytes        int // of keys and raw values, which compression may shrink
	hotBytes          int
}

// NewWriter begins a table, and fills meta as it goes. The table can be read from file once out has reached it.
func NewWriter(source *Source, meta *Meta, file File, out io.Writer, opts WriterOptions) *Writer {
	*meta = Meta{ID: rand.Uint64(), SeqBase: opts.SeqBase, MinSeq: keys.MaxSeq}
	return &Writer{reader: NewReader(source, meta, file), out: out, opts: opts}
}

// Add appends an entry, in the order of keys.Compare. Blocks of hot entries are cached.
func (w *Writer) Add(e *keys.Entry, hot bool) error {
	meta, b := w.reader.meta, &w.block
	if meta.Entries == 0 {
		meta.Span.Start = bytes.Clone(e.Key)
	}
	if meta.Entries == 0 || !bytes.Equal(e.Key, w.lastKey) {
		if b.entries > 0 && w.blockIsFull(len(e.Payload)) {
			if err := w.endBlock(separate(w.lastKey, e.Key), false); err != nil {
				return err
			}
		}
		w.hashes = append(w.hashes, Hash(e.Key))
		b.keyBytes += len(e.Key)
	}
	before := len(b.data)
	if b.entries == 0 {
		w.lastKey = w.lastKey[:0]
	}
	b.data = appendEntry(slices.Grow(b.data, len(e.Key)+len(e.Payload)+entrySlack), w.lastKey, e)
	size := len(b.data) - before
	b.entries++
	if b.looseBytes += size; e.Payload.Kind() > keys.Raw {
		b.looseBytes -= len(e.Payload)
	}
	if hot {
		b.hotBytes += size
	}
	w.lastKey = append(w.lastKey[:0], e.Key...)
	w.survey.add(meta, e, size)
	return nil
}

// Full reports whether the table should end before the next key.
func (w *Writer) Full(targetBytes int64) bool {
	return w.offset >= targetBytes || len(w.pages) >= MaxPagesBytes
}

func (w *Writer) worthCompressing() bool {
	return w.reader.source.codec.Compresses() && w.untried == 0 && 3*w.block.looseBytes > len(w.block.data)
}

func (w *Writer) blockIsFull(nextBytes int) bool {
	limit := blockBytes
	if w.worthCompressing() {
		limit = codec.BlockBytes
	}
	return len(w.block.data)+nextBytes/2 >= limit || w.block.keyBytes >= maxKeyBytesPerBlock
}

func (w *Writer) endBlock(separator []byte, last bool) error {
	r, b := w.reader, &w.block
	stored, kind := b.data, keys.Raw
	if w.worthCompressing() {
		if packed, packedKind := r.source.codec.Compress(w.packed[:0], b.data); packed != nil {
			stored, kind, w.packed, w.backoff = packed, packedKind, packed, 0
		} else {
			w.backoff = min(2*w.backoff+1, maxBackoffBlocks)
			w.untried = w.backoff
		}
	} else if w.untried > 0 {
		w.untried--
	}
	stored = append(stored, byte(kind))
	sealed := wire.Seal(stored, 0, r.meta.salt(w.offset))
	at := Block{extent: extent{w.offset, w.offset + int64(len(sealed))}}
	if at.end > maxTableBytes-2*MaxPagesBytes {
		return errors.New("the versions of one key that snapshots hold exceed a table's 4 GiB")
	}
	if 2*b.hotBytes > len(b.data) {
		r.keepBlock(at, stored, cache.Main)
	} else if r.source.cache.HasRoom() {
		r.keepBlock(at, stored, cache.Passing)
	}
	w.offset = at.end
	w.index.add(at.end, b.entries, separator)
	if last || w.index.size() >= maxIndexPageBytes || len(w.hashes) >= maxKeysPerSection {
		w.endSection(separator)
	}
	*b = blockBuilder{data: b.data[:0]}
	_, err := w.out.Write(sealed)
	return err
}

func (w *Writer) endSection(last []byte) {
	s := section{last: bytes.Clone(last), data: extent{0, w.offset}}
	if n := len(w.sections); n > 0 {
		s.data.start = w.sections[n-1].data.end
	}
	s.index = w.addPage(w.index.finish(w.pages))
	cheapBits := 8 * s.data.size() / 100 / len(w.hashes)
	s.filter = w.addPage(appendFilter(w.pages, w.hashes, max(w.opts.FilterBits, min(cheapBits, w.opts.MaxFilterBits))))
	w.sections, w.hashes = append(w.sections, s), w.hashes[:0]
}

func (w *Writer) addPage(grown []byte) extent {
	start := len(w.pages)
	w.pages = append(grown, make([]byte, wire.ChecksumBytes)...)
	return extent{int64(start), int64(len(w.pages))}
}

// Finish writes the rest of a table that has at least one entry. The caller must close the reader.
func (w *Writer) Finish() (*Reader, error) {
	r, meta := w.reader, w.reader.meta
	if err := w.endBlock(w.lastKey, true); err != nil {
		return nil, err
	}
	meta.Span.End = keys.After(w.lastKey)
	meta.IndexOffset, meta.SummaryOffset = w.offset, w.offset+int64(len(w.pages))
	w.survey.finish(meta)
	for i := range w.sections {
		for _, at := range []*extent{&w.sections[i].index, &w.sections[i].filter} {
			wire.Seal(w.pages[:at.end-wire.ChecksumBytes], int(at.start), meta.salt(w.offset+at.start))
			*at = extent{at.start + w.offset, at.end + w.offset}
		}
	}

	tail := w.sections.append(wire.AppendList(meta.Append(nil), r.source.codec.Books()))
	size := meta.SummaryOffset + int64(len(tail)) + wire.ChecksumBytes + footerBytes
	padding := -size & (vfs.SectorBytes - 1)
	meta.Bytes = size + padding
	tail = meta.appendFooter(wire.Seal(append(tail, make([]byte, padding)...), 0, meta.salt(meta.SummaryOffset)))
	for _, part := range [][]byte{w.pages, tail} {
		if _, err := w.out.Write(part); err != nil {
			return nil, err
		}
	}
	if !r.pagesFit() {
		w.pages = nil
	}
	r.adopt(w.sections, w.pages)
	return r, nil
}

// Probes returns up to a few hundred of the table's keys, evenly spread.
func (w *Writer) Probes() [][]byte { return w.survey.keys }
