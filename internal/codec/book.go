package codec

import (
	"fmt"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"

	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
)

// maxBooks bounds the code books of a store, which it keeps for good.
const maxBooks = 32

// book is Huffman tables that many values share. It codes a value's Snappy block as
// these varints and two coded streams:
//
//	| value length | tokens' bytes | literals * 2, + 1 if wide | coded tokens' length | tokens | literals |
type book struct {
	kind   keys.Kind
	table  []byte // the three below, as a list
	tokens *huffman
	// literals has a table of only the bytes that were sampled, whose codes are
	// shorter, and then a wide one for the values that have others.
	literals [2]*huffman
}

// workspace is the memory that coding one value takes.
type workspace struct {
	block, tokens, literals, coded []byte
	decoder                        decoder
}

var workspaces = sync.Pool{New: func() any {
	size := s2.MaxEncodedLen(maxBookBytes)
	return &workspace{block: make([]byte, size), tokens: make([]byte, 0, size), literals: make([]byte, 0, size), coded: make([]byte, 0, 2*size)}
}}

func parseBook(kind keys.Kind, table []byte) (*book, error) {
	var parsed []*huffman
	for _, part := range (&wire.Decoder{Rest: table}).List() {
		h, ok := parseHuffman(part)
		if !ok || len(parsed) == 3 {
			break
		}
		parsed = append(parsed, h)
	}
	if len(parsed) != 3 {
		return nil, fmt.Errorf("%w: in a code book", errMalformed)
	}
	return &book{kind, table, parsed[0], [2]*huffman(parsed[1:])}, nil
}

// learnBook returns a book for values like these, or nil if none would help.
func learnBook(values [][]byte) *book {
	const weight = 4 // of a sampled byte, against 1 for one that is merely possible
	var tokenCounts, narrowCounts, wideCounts [256]uint32
	for _, v := range values {
		tokens, literals, _ := splitBlock(nil, nil, s2.EncodeSnappy(nil, v))
		for _, b := range tokens {
			tokenCounts[b] += weight
		}
		for _, b := range literals {
			narrowCounts[b] += weight
		}
	}
	for b := range 256 {
		tokenCounts[b], wideCounts[b] = tokenCounts[b]+1, narrowCounts[b]+1
	}
	narrow, wide := buildHuffman(narrowCounts), buildHuffman(wideCounts)
	if narrow == nil {
		narrow = wide
	}
	b, _ := parseBook(keys.FirstBook, wire.AppendList(nil, [][]byte{buildHuffman(tokenCounts), narrow, wide}))
	return b
}

// encode appends value, which is not empty, or returns nil.
func (b *book) encode(dst, value []byte) []byte {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	tokens, literals, ok := splitBlock(w.tokens, w.literals, s2.EncodeSnappy(w.block, value))
	coded := b.tokens.encode(w.coded, tokens)
	for wide := 0; wide < len(b.literals) && ok && coded != nil; wide++ {
		head := wire.AppendBytes(wire.AppendInts(dst, len(value), len(tokens), 2*len(literals)+wide), coded)
		if out := b.literals[wide].encode(head, literals); out != nil {
			return out
		}
	}
	return nil
}

// decode reports whether src, after the value's length, fills out exactly.
func (b *book) decode(out, src []byte) bool {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	d := wire.Decoder{Rest: src}
	tokenBytes, literalField, coded := d.Uint(), d.Uint(), d.Bytes()
	tokens, tokensOK := w.decoder.decode(w.tokens, coded, tokenBytes, &b.tokens.symbols)
	literals, literalsOK := w.decoder.decode(w.literals, d.Rest, literalField/2, &b.literals[literalField%2].symbols)
	return tokensOK && literalsOK && replay(out, tokens, literals)
}

// AddBook makes a code book usable. The store must have recorded it durably.
// One goroutine at a time may call it or Review.
func (c *Codec) AddBook(table []byte) error {
	books := slices.Clip(*c.books.Load())
	if len(books) == maxBooks {
		return fmt.Errorf("%w: more than %d code books", errMalformed, maxBooks)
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
