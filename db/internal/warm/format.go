package warm

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
)

const (
	magic         = "SluiceW\n"
	formatVersion = 1

	lengthBytes = 4
	// A frame ends once it has frameBytes. That bounds how long loading holds one state of the tree.
	frameBytes = 64 << 10
	// maxItemBytes leaves out what is read at the volume's bandwidth in any case.
	maxItemBytes = 1 << 20
	// maxFrameBytes bounds what a damaged length can make a reader allocate.
	maxFrameBytes = 2 << 20
)

const recordItem, blockItem = 0, 1

var errUnusable = errors.New("damaged, or of another store or version")

// header says what state of a store the items were taken from.
type header struct {
	nonce  uint64
	books  bookSum
	tables []uint64
}

// bookSum identifies a list of code books. Two copies of a store may go on to learn different ones.
type bookSum struct{ count, hash uint64 }

func sumBooks(books [][]byte) bookSum {
	return bookSum{uint64(len(books)), xxhash.Sum64(wire.AppendList(nil, books))}
}

// begins reports whether books starts with the ones summed.
func (s bookSum) begins(books [][]byte) bool {
	return s.count <= uint64(len(books)) && sumBooks(books[:s.count]) == s
}

func (h *header) encode() []byte {
	b := wire.AppendInts([]byte(magic), formatVersion, h.nonce, h.books.count, h.books.hash, uint64(len(h.tables)))
	return wire.AppendInts(b, h.tables...)
}

func decodeHeader(body []byte) (header, error) {
	fields, ok := bytes.CutPrefix(body, []byte(magic))
	d := &wire.Decoder{Rest: fields}
	if !ok || d.Uint() != formatVersion {
		return header{}, errUnusable
	}
	h := header{nonce: d.Uint(), books: bookSum{d.Uint(), d.Uint()}}
	for range d.Items() {
		h.tables = append(h.tables, d.Uint())
	}
	if d.Failed {
		return header{}, errUnusable
	}
	return h, nil
}

// item is a record or a block.
type item struct {
	tables []int // places in the header's list: those that may hold the record, or the block's

	record keys.Entry // its payload is nil in a block

	offset int64
	block  []byte
}

func (it *item) append(b []byte) []byte {
	if it.record.Payload == nil {
		return wire.AppendBytes(wire.AppendInts(b, blockItem, int64(it.tables[0]), it.offset), it.block)
	}
	b = wire.AppendInts(wire.AppendInts(b, recordItem, len(it.tables)), it.tables...)
	return wire.AppendBytes(wire.AppendInts(b, it.record.Seq), it.record.Key, it.record.Payload)
}

// decode reads the next item of a file that names so many tables. It shares d's memory.
func (it *item) decode(d *wire.Decoder, tables int) error {
	*it = item{tables: it.tables[:0]}
	place := func() {
		if n := d.Uint(); n < uint64(tables) {
			it.tables = append(it.tables, int(n))
		} else {
			d.Fail()
		}
	}
	switch d.Uint() {
	case recordItem:
		for range d.Items() {
			place()
		}
		it.record = keys.Entry{Seq: d.Uint(), Key: d.Bytes(), Payload: d.Bytes()}
		if p := it.record.Payload; !p.Valid() || p.Kind() < keys.Raw {
			d.Fail()
		}
	case blockItem:
		place()
		it.offset, it.block = d.Int(), d.Bytes()
	default:
		d.Fail()
	}
	if d.Failed || len(it.tables) == 0 {
		return errUnusable
	}
	return nil
}

func appendFrame(b, body []byte, salt uint64) []byte {
	b = binary.LittleEndian.AppendUint32(b, uint32(len(body)))
	return wire.Seal(append(b, body...), len(b), salt)
}

// frameReader reads a file's frames in order.
type frameReader struct {
	in   io.Reader
	salt uint64 // of the next
	buf  []byte
}

// header reads the first frame.
func (r *frameReader) header(storeID uint64) (header, error) {
	r.salt = storeID
	body, err := r.next()
	if err != nil {
		return header{}, err
	}
	h, err := decodeHeader(body)
	r.salt = h.nonce + 1
	return h, err
}

// next returns a frame's body, which is valid until the next call; or io.EOF.
func (r *frameReader) next() ([]byte, error) {
	var length [lengthBytes]byte
	if _, err := io.ReadFull(r.in, length[:]); err != nil {
		return nil, err
	}
	size := binary.LittleEndian.Uint32(length[:])
	if size > maxFrameBytes {
		return nil, errUnusable
	}
	sealedBytes := int(size) + wire.ChecksumBytes
	r.buf = slices.Grow(r.buf[:0], sealedBytes)[:sealedBytes]
	if _, err := io.ReadFull(r.in, r.buf); err != nil {
		return nil, err
	}
	body, ok := wire.Unseal(r.buf, r.salt)
	if !ok {
		return nil, errUnusable
	}
	r.salt++
	return body, nil
}
