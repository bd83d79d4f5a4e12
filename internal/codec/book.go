package codec

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	"github.com/klauspost/compress/huff0"
	"github.com/klauspost/compress/s2"

	"github.com/sluice/sluice/internal/keys"
)

// MaxBooks bounds the code books of a store, which it keeps for good.
const MaxBooks = 32

// book is a Huffman table shared by many values. It codes a value as:
//
//	| value length, varint | S2 length, varint | the S2 block in four Huffman streams |
//
// An S2 length of 0 means that the block follows as it is.
type book struct {
	kind    keys.Kind
	table   []byte
	codes   *codes
	decoder *huff0.Decoder
}

// workspace is the memory that coding one value takes.
type workspace struct{ matched []byte }

var workspaces = sync.Pool{New: func() any {
	return &workspace{matched: make([]byte, s2.MaxEncodedLen(maxBookBytes))}
}}

func parseBook(kind keys.Kind, table []byte) (*book, error) {
	parsed, _, err := huff0.ReadTable(table, nil)
	if err != nil {
		return nil, fmt.Errorf("%w: code book: %w", ErrMalformed, err)
	}
	codes, ok := newCodes(parsed)
	if !ok {
		return nil, fmt.Errorf("%w: a code book lacks a symbol", ErrMalformed)
	}
	return &book{kind, table, codes, parsed.Decoder()}, nil
}

// learnBook returns a book for values like these, or nil if none would help.
func learnBook(values [][]byte) *book {
	var text []byte
	for symbol := range 256 { // so that every value can be coded
		text = append(text, byte(symbol))
	}
	for _, v := range values {
		text = append(text, s2.Encode(nil, v)...)
	}
	var scratch huff0.Scratch
	if _, _, err := huff0.Compress4X(text, &scratch); err != nil {
		return nil
	}
	b, _ := parseBook(keys.FirstBook, bytes.Clone(scratch.OutTable))
	return b
}

func (b *book) encode(dst, value []byte) []byte {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	dst = binary.AppendUvarint(dst, uint64(len(value)))
	matched := s2.Encode(w.matched, value)
	if len(matched) >= minStreamInput {
		if coded := b.codes.encode(binary.AppendUvarint(dst, uint64(len(matched))), matched); len(coded) <= len(dst)+len(matched) {
			return coded
		}
	}
	return append(append(dst, 0), matched...)
}

func (b *book) decode(out, src []byte) bool {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	size, n := binary.Uvarint(src)
	if n <= 0 || size > uint64(len(w.matched)) {
		return false
	}
	matched := src[n:]
	if size > 0 {
		var err error
		if matched, err = b.decoder.Decompress4X(w.matched[:0:size], matched); err != nil {
			return false
		}
	}
	if n, err := s2.DecodedLen(matched); err != nil || n != len(out) {
		return false
	}
	_, err := s2.Decode(out, matched)
	return err == nil
}

// AddBook makes a code book usable. The store must have recorded it durably.
// One goroutine at a time may call it or Review.
func (c *Codec) AddBook(table []byte) error {
	books := slices.Clip(*c.books.Load())
	if len(books) == MaxBooks {
		return fmt.Errorf("%w: more than %d code books", ErrMalformed, MaxBooks)
	}
	b, err := parseBook(keys.FirstBook+keys.Kind(len(books)), table)
	if err != nil {
		return err
	}
	books = append(books, b)
	c.books.Store(&books)
	if c.kind == keys.ZSTD {
		p := *c.plan.Load()
		p.book = b
		c.plan.Store(&p)
	}
	return nil
}

// Books returns the code books, in order.
func (c *Codec) Books() (tables [][]byte) {
	for _, b := range *c.books.Load() {
		tables = append(tables, b.table)
	}
	return tables
}
