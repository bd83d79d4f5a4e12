package sstable

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/sluice/sluice/cache/local"
	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/memplan"
	"github.com/sluice/sluice/internal/prefix"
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
	// A block grows to separatorShare times what its separator would add to the index, up to
	// maxGrownBlockBytes. So a long prefix that few keys share never reaches the index.
	separatorShare, maxGrownBlockBytes = 8, 32 << 10
	// MaxPagesBytes bounds the pages and summary that a writer holds, and a reader loads at once.
	MaxPagesBytes = 2 << 20
	// entrySlack covers an entry's lengths and the block's trailer, so that a large value is copied once.
	entrySlack = 64
	// maxBackoffBlocks bounds how long incompressible data goes untried.
	maxBackoffBlocks = 64
)

// WriterOptions say how to write a table.
type WriterOptions struct {
	// A filter has FilterBits for each key, or up to MaxFilterBits where that is under 1% of the data.
	FilterBits, MaxFilterBits int
	SeqBase                   keys.Seq    // see Meta
	Prefixes                  prefix.Rule // likewise
}

// Writer writes one table.
type Writer struct {
	reader *Reader // the table's, so that it starts with a warm cache
	out    io.Writer
	local  *local.Filler
	opts   WriterOptions
	offset int64
	survey survey
	// maxBufferedBytes is the largest payload that is copied into a block. No cache would keep a larger one.
	maxBufferedBytes int

	block   blockBuilder
	lastKey []byte
	packed  []byte

	backoff, untried int // blocks to leave uncompressed: the last pause, and what is left of it

	section       sectionBuilder
	lastSeparator []byte
	sections      summary // with the extents of pages relative to pages
	pages         []byte  // their checksums left blank until their offset is known
	summaryBytes  int     // at most, of its keys
}

// sectionBuilder gathers the blocks that have been written since the last section ended.
type sectionBuilder struct {
	index         indexBuilder
	hashes        []KeyHash
	prefixHashes  []KeyHash
	start         int64
	entriesBefore int64
	entries       int64
}

type blockBuilder struct {
	data              []byte
	hashes            []KeyHash
	prefixHashes      []KeyHash
	entries, keyBytes int
	firstKeyBytes     int
	compressibleBytes int // of keys and raw values
	hotBytes          int

	// A block with a huge value is written as it comes. Then data is only what follows these bytes.
	streamedBytes int
	streamSum     *xxhash.Digest
}

func (b *blockBuilder) size() int { return b.streamedBytes + len(b.data) }

// NewWriter begins a table, and fills meta as it goes. The table can be read from file once out has reached it.
func NewWriter(source *Source, meta *Meta, file File, out io.Writer, opts WriterOptions) *Writer {
	*meta = Meta{ID: rand.Uint64(), SeqBase: opts.SeqBase, MinSeq: keys.MaxSeq, Prefixes: opts.Prefixes}
	maxBufferedBytes := int(min(max(memplan.StoredBlock.Of(source.cache.Limit()), vfs.MaxRequestBytes), keys.MaxValueBytes))
	filler := source.local.NewFiller(meta.ID)
	return &Writer{
		reader: NewReader(source, meta, file), out: io.MultiWriter(out, filler), local: filler,
		opts: opts, maxBufferedBytes: maxBufferedBytes,
	}
}

// Add appends an entry, in the order of keys.Compare. Blocks of hot entries are cached.
func (w *Writer) Add(e *keys.Entry, hot bool) error {
	meta, b := w.reader.meta, &w.block
	if meta.Entries == 0 || !bytes.Equal(e.Key, w.lastKey) {
		if err := w.beginKey(e); err != nil {
			return err
		}
	}
	before := b.size()
	if len(e.Payload) > w.maxBufferedBytes {
		if err := w.streamEntry(e); err != nil {
			return err
		}
	} else {
		b.data = appendEntry(slices.Grow(b.data, len(e.Key)+len(e.Payload)+entrySlack), w.lastKey, e)
	}
	size := b.size() - before
	b.entries++
	b.compressibleBytes += size
	if e.Payload.Kind().Packed() {
		b.compressibleBytes -= len(e.Payload)
	}
	if hot {
		b.hotBytes += size
	}
	w.lastKey = append(w.lastKey[:0], e.Key...)
	w.survey.add(meta, e, size)
	return nil
}

// beginKey prepares for a key's first version. Only there may a block end.
func (w *Writer) beginKey(e *keys.Entry) error {
	meta, b := w.reader.meta, &w.block
	if meta.Entries == 0 {
		meta.Span.Start = bytes.Clone(e.Key)
	} else if w.blockEndsBefore(e) {
		if err := w.endBlock(separate(w.lastKey, e.Key)); err != nil {
			return err
		}
	}
	if b.entries == 0 {
		w.lastKey, b.firstKeyBytes = w.lastKey[:0], len(e.Key)
	}
	b.hashes = append(b.hashes, Hash(e.Key))
	b.keyBytes += len(e.Key)
	if !meta.Prefixes.IsZero() {
		w.notePrefixes(e.Key)
	}
	return nil
}

// streamEntry writes out the block so far and then e's payload, from where it lies.
// The block can no longer be compressed, so a raw value is compressed alone.
func (w *Writer) streamEntry(e *keys.Entry) error {
	b := &w.block
	stored := keys.Entry{Key: e.Key, Seq: e.Seq, Payload: w.reader.source.codec.ForMemory(e.Payload, &w.packed)}
	if b.streamSum == nil {
		b.streamSum = xxhash.New()
	}
	head := appendEntryHead(b.data, w.lastKey, &stored)
	b.data, b.streamedBytes = head[:0], b.streamedBytes+len(head)+len(stored.Payload)
	out := io.MultiWriter(b.streamSum, w.out)
	if _, err := out.Write(head); err != nil {
		return err
	}
	_, err := out.Write(stored.Payload)
	return err
}

// notePrefixes leaves out those that the block has already.
func (w *Writer) notePrefixes(key []byte) {
	b, shared := &w.block, 0
	if b.entries > 0 {
		shared = keys.SharedPrefix(w.lastKey, key)
	}
	b.prefixHashes = appendPrefixHashes(b.prefixHashes, w.opts.Prefixes, key, shared)
}

// Full reports whether the table should end before the next key.
func (w *Writer) Full(targetBytes int64) bool {
	return w.offset >= targetBytes || len(w.pages)+w.summaryBytes >= MaxPagesBytes
}

func (w *Writer) worthCompressing() bool {
	return w.reader.source.codec.Compresses() && w.untried == 0 && 3*w.block.compressibleBytes > len(w.block.data)
}

// blockEndsBefore takes the first version of a key.
func (w *Writer) blockEndsBefore(next *keys.Entry) bool {
	b, limit := &w.block, blockBytes
	if b.keyBytes >= maxKeyBytesPerBlock || b.streamedBytes > 0 {
		return true
	}
	if w.worthCompressing() {
		limit = codec.BlockBytes
	}
	// Every block holds its first key whole. Were that counted, a long prefix would leave room for no second key.
	shared := keys.SharedPrefix(w.lastKey, next.Key)
	size := len(b.data) - min(b.firstKeyBytes, shared) + (len(next.Key)-shared+len(next.Payload))/2
	if size < limit {
		return false
	}
	separator := separate(w.lastKey, next.Key)
	newBytes := len(separator) - keys.SharedPrefix(w.lastSeparator, separator)
	return size >= min(newBytes*separatorShare, maxGrownBlockBytes)
}

func (w *Writer) endBlock(separator []byte) error {
	r, b := w.reader, &w.block
	salt := r.meta.salt(w.offset)
	var sealed []byte // all of the block that is still to be written
	if b.streamedBytes > 0 {
		sealed = append(b.data, byte(keys.Raw))
		_, _ = b.streamSum.Write(sealed) // it cannot fail
		sealed = binary.LittleEndian.AppendUint64(sealed, b.streamSum.Sum64()^salt)
	} else {
		sealed = wire.Seal(w.storedBlock(), 0, salt)
	}
	at := Block{extent: extent{w.offset, w.offset + int64(b.streamedBytes) + int64(len(sealed))}}
	if at.end > maxTableBytes-2*MaxPagesBytes {
		return errors.New("the versions of one key that snapshots hold exceed a table's 4 GiB")
	}
	if b.streamedBytes == 0 {
		r.keepWritten(at, sealed[:len(sealed)-wire.ChecksumBytes], 2*b.hotBytes > len(b.data))
	}
	w.indexBlock(at.end, separator)
	*b = blockBuilder{data: b.data[:0], hashes: b.hashes[:0], prefixHashes: b.prefixHashes[:0]}
	_, err := w.out.Write(sealed)
	return err
}

// storedBlock returns the block, compressed if that pays, and then the byte that says which.
// Each time it does not pay, twice as many blocks go untried.
func (w *Writer) storedBlock() []byte {
	if w.worthCompressing() {
		if packed, kind := w.reader.source.codec.Compress(w.packed[:0], w.block.data); packed != nil {
			w.packed, w.backoff = packed, 0
			return append(packed, byte(kind))
		}
		w.backoff = min(2*w.backoff+1, maxBackoffBlocks)
		w.untried = w.backoff
	} else if w.untried > 0 {
		w.untried--
	}
	return append(w.block.data, byte(keys.Raw))
}

// indexBlock adds the block that ends at an offset to the section, or begins a new section with it.
// A separator with another long prefix begins one, since it would undo what the others share.
func (w *Writer) indexBlock(end int64, separator []byte) {
	s, b := &w.section, &w.block
	if max(len(s.hashes), len(s.prefixHashes)) >= maxKeysPerSection || s.index.sizeWith(separator) > maxIndexPageBytes {
		w.endSection()
	}
	s.index.add(end, b.entries, separator)
	s.hashes, s.entries = append(s.hashes, b.hashes...), s.entries+int64(b.entries)
	s.prefixHashes = append(s.prefixHashes, b.prefixHashes...)
	w.summaryBytes += len(separator) - keys.SharedPrefix(w.lastSeparator, separator)
	w.offset, w.lastSeparator = end, append(w.lastSeparator[:0], separator...)
}

func (w *Writer) endSection() {
	b := &w.section
	s := section{
		last: newSharedKey(w.lastSeparator), prefixBytes: b.index.prefixBytes,
		entriesBefore: b.entriesBefore, data: extent{b.start, w.offset},
	}
	s.prefixes = extent{int64(len(w.pages)), int64(len(w.pages))}
	if !w.opts.Prefixes.IsZero() {
		s.prefixes = w.addPage(appendPrefixFilter(w.pages, b.prefixHashes, s.data.size()))
	}
	s.index = w.addPage(b.index.finish(w.pages))
	cheapBits := 8 * s.data.size() / 100 / len(b.hashes)
	s.filter = w.addPage(appendFilter(w.pages, b.hashes, max(w.opts.FilterBits, min(cheapBits, w.opts.MaxFilterBits))))
	w.sections = append(w.sections, s)
	*b = sectionBuilder{
		index: b.index, hashes: b.hashes[:0], prefixHashes: b.prefixHashes[:0],
		start: w.offset, entriesBefore: b.entriesBefore + b.entries,
	}
}

func (w *Writer) addPage(grown []byte) extent {
	start := len(w.pages)
	w.pages = append(grown, make([]byte, wire.ChecksumBytes)...)
	return extent{int64(start), int64(len(w.pages))}
}

// Finish writes the rest of a table that has at least one entry. The caller must close the reader.
func (w *Writer) Finish() (*Reader, error) {
	r, meta := w.reader, w.reader.meta
	if err := w.endBlock(finalSeparator(w.lastSeparator, w.lastKey)); err != nil {
		return nil, err
	}
	w.endSection()
	meta.Span.End = keys.After(w.lastKey)
	meta.IndexOffset, meta.SummaryOffset = w.offset, w.offset+int64(len(w.pages))
	w.survey.finish(meta)
	for i := range w.sections {
		for _, at := range []*extent{&w.sections[i].prefixes, &w.sections[i].index, &w.sections[i].filter} {
			if at.size() > 0 {
				wire.Seal(w.pages[:at.end-wire.ChecksumBytes], int(at.start), meta.salt(w.offset+at.start))
			}
			*at = extent{at.start + w.offset, at.end + w.offset}
		}
	}

	var coder KeyCoder
	tail := w.sections.append(wire.AppendList(meta.Append(nil, &coder), r.source.codec.Books()), &coder)
	size := meta.SummaryOffset + int64(len(tail)) + wire.ChecksumBytes + footerBytes
	padding := -size & (vfs.SectorBytes - 1)
	meta.Bytes = size + padding
	tail = meta.appendFooter(wire.Seal(append(tail, make([]byte, padding)...), 0, meta.salt(meta.SummaryOffset)))
	for _, part := range [][]byte{w.pages, tail} {
		if _, err := w.out.Write(part); err != nil {
			return nil, err
		}
	}
	w.local.Finish()
	if !r.pagesFit() && meta.Prefixes.IsZero() {
		w.pages = nil
	}
	r.adopt(w.sections, w.pages)
	return r, nil
}

// Probes returns up to a few hundred of the table's keys, evenly spread.
func (w *Writer) Probes() [][]byte { return w.survey.keys }
