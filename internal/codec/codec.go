// Package codec compresses values and blocks.
//
// A value is packed alone, once, as it is written, and stays packed in the
// log, the memtable and the cache. Tables keep it so too, which makes a merge a
// copy, unless samples show that values compress much better together: then tables
// hold them raw, in compressed blocks.
//
// Under ZSTD, most of the cost of a short frame is building its entropy tables. So
// values under 8 KiB skip that: Snappy finds their repeats, and Zstandard's Huffman
// coder finishes with a code book that the store has learned from its own values.
package codec

import (
	"encoding/binary"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/sluice/sluice/internal/alarm"
	"github.com/sluice/sluice/internal/keys"
)

const (
	minPackBytes = 192     // shorter values gain too little alone
	maxBookBytes = 8 << 10 // longer ones repay their own entropy tables
	minSaving    = 32      // compression must save one part in this many
)

// errMalformed means that compressed bytes do not decode.
var errMalformed = errors.New("malformed compressed data")

// Codec compresses for one store. It is safe for concurrent use.
type Codec struct {
	kind   keys.Kind // Raw, LZ4 or ZSTD
	frames *Frames
	books  atomic.Pointer[[]*book]
	plan   atomic.Pointer[plan]
	sample sampler
}

// plan is what the latest samples advise.
type plan struct {
	book     *book // nil until one is learned
	together bool  // values compress much better in blocks
	hopeless bool  // they do not compress alone
}

// New returns a codec that writes kind and reads every kind, given the store's code books.
func New(kind keys.Kind, frames *Frames, books [][]byte) (*Codec, error) {
	c := &Codec{kind: kind, frames: frames}
	c.sample.ready = alarm.NewBell()
	c.books.Store(new([]*book))
	c.plan.Store(new(plan))
	for _, table := range books {
		if err := c.AddBook(table); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Compresses reports whether compression is on.
func (c *Codec) Compresses() bool { return c.kind != keys.Raw }

// Kind returns what the codec writes, as it was given to New.
func (c *Codec) Kind() keys.Kind { return c.kind }

// Packs reports whether Pack might shrink a value of n bytes.
func (c *Codec) Packs(n int) bool { return n >= minPackBytes && c.Compresses() }

// Pack appends the payload for a value that is being written.
func (c *Codec) Pack(dst, value []byte, deadline int64) keys.Payload {
	if c.Packs(len(value)) && len(value) < maxBookBytes {
		c.sample.offer(value)
	}
	return c.pack(dst, value, deadline, c.plan.Load())
}

func (c *Codec) pack(dst, value []byte, deadline int64, p *plan) keys.Payload {
	short := len(value) < maxBookBytes
	if c.Packs(len(value)) && (!short || !p.hopeless) {
		var packed []byte
		if short && p.book != nil {
			packed = p.book.encode(keys.AppendHeader(dst, p.book.kind, deadline), value)
		} else {
			packed = c.frames.encode(keys.AppendHeader(dst, c.kind, deadline), value, c.kind)
		}
		if packed != nil && saves(len(value), len(packed)-len(dst)) {
			return packed
		}
	}
	return append(keys.AppendHeader(dst, keys.Raw, deadline), value...)
}

func saves(before, after int) bool { return after <= before-before/minSaving }

// Unpack appends the value that p holds.
func (c *Codec) Unpack(dst []byte, p keys.Payload) ([]byte, error) {
	return c.Decompress(dst, p.Body(), p.Kind())
}

// ForMemory returns p as a cache should hold it, using *buf if that differs.
func (c *Codec) ForMemory(p keys.Payload, buf *[]byte) keys.Payload {
	if p.Kind() != keys.Raw || !c.Packs(len(p.Body())) || c.frames.looksRandom(p.Body(), c.kind) {
		return p
	}
	*buf = c.Pack((*buf)[:0], p.Body(), p.Deadline())
	return *buf
}

// ForTable returns p as a new table should hold it, using *buf if that differs.
// It unpacks what will do better in a block, or was packed under another setting.
func (c *Codec) ForTable(p keys.Payload, buf *[]byte) (keys.Payload, error) {
	if !p.Kind().Packed() {
		return p, nil
	}
	if min(p.Kind(), keys.ZSTD) == c.kind && (Large(p) || !c.plan.Load().together) {
		return p, nil
	}
	raw, err := c.AppendRaw((*buf)[:0], p)
	*buf = raw
	return raw, err
}

// AppendRaw appends p, unpacked if it is packed.
func (c *Codec) AppendRaw(dst []byte, p keys.Payload) ([]byte, error) {
	if !p.Kind().Packed() {
		return append(dst, p...), nil
	}
	return c.Unpack(keys.AppendHeader(dst, keys.Raw, p.Deadline()), p)
}

// ValueBytes returns the size of the value that p claims to hold.
func ValueBytes(p keys.Payload) int {
	if !p.Kind().Packed() {
		return len(p.Body())
	}
	size, _ := binary.Uvarint(p.Body())
	return int(min(size, keys.MaxValueBytes))
}

// Large reports whether p is packed as a frame of its own, which is slow to unpack.
func Large(p keys.Payload) bool { return p.Kind().Packed() && ValueBytes(p) >= maxBookBytes }

// Compress appends a compressed block, or returns nil if that would save too little.
func (c *Codec) Compress(dst, block []byte) ([]byte, keys.Kind) {
	out := c.frames.encode(dst, block, c.kind)
	if out == nil || !saves(len(block), len(out)-len(dst)) {
		return nil, keys.Raw
	}
	return out, c.kind
}

// Decompress appends what src, a block or a payload's body, holds.
func (c *Codec) Decompress(dst, src []byte, kind keys.Kind) ([]byte, error) {
	if kind == keys.Raw {
		return appendWarm(dst, src), nil
	}
	size, n := binary.Uvarint(src)
	if n <= 0 || size > maxExpansion(kind, len(src)) {
		return nil, errMalformed
	}
	end := len(dst) + int(size)
	dst = slices.Grow(dst, int(size))
	out, ok := dst[len(dst):end], false
	if books := *c.books.Load(); kind < keys.FirstBook {
		ok = c.frames.decode(out, src[n:], kind)
	} else if i := int(kind - keys.FirstBook); i < len(books) {
		ok = books[i].decode(out, src[n:])
	}
	if !ok {
		return nil, errMalformed
	}
	return dst[:end], nil
}

// appendWarm is append. Go copies 2 MiB or more past the processor's caches, and
// whoever asked for the bytes is about to read them.
func appendWarm(dst, src []byte) []byte {
	const pieceBytes = 256 << 10
	dst = slices.Grow(dst, len(src))
	for ; len(src) > pieceBytes; src = src[pieceBytes:] {
		dst = append(dst, src[:pieceBytes]...)
	}
	return append(dst, src...)
}

// maxExpansion is the most that n compressed bytes can honestly hold.
func maxExpansion(kind keys.Kind, n int) uint64 {
	const lz4Ratio, zstdRatio = 255, 32 << 10
	switch kind {
	case keys.LZ4:
		return min(uint64(n)*lz4Ratio, keys.MaxValueBytes)
	case keys.ZSTD:
		return min(uint64(n)*zstdRatio, keys.MaxValueBytes)
	}
	return maxBookBytes
}
