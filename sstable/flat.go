package sstable

import (
	"bytes"
	"encoding/binary"
	"runtime"
	"slices"
	"sort"

	"github.com/sluice/sluice/cache"
	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/keys"
)

const (
	flatRowBytes = 16
	// A block that would grow more than this holds many values that compress extremely
	// well. A reader wants few of them, so unless the result is small it is left packed.
	maxGrowth, smallFlatBytes = 16, 128 << 10
)

// flatBlock is a block in its quickest form, which exists only in memory: whole keys,
// raw values, and a row for each entry. A last row says where the keys and payloads end.
//
//	| entries, 4 | for each: seq, 8; key offset, 4; payload offset, 4 | keys | payloads |
type flatBlock []byte

func (f flatBlock) count() int { return int(binary.LittleEndian.Uint32(f)) }

// rows returns an entry's row and the next.
func (f flatBlock) rows(i int) *[2 * flatRowBytes]byte {
	return (*[2 * flatRowBytes]byte)(f[countBytes+i*flatRowBytes:])
}

func (f flatBlock) key(i int) []byte {
	rows := f.rows(i)
	return f[binary.LittleEndian.Uint32(rows[8:]):binary.LittleEndian.Uint32(rows[flatRowBytes+8:])]
}

func (f flatBlock) read(i int, e *keys.Entry) {
	rows := f.rows(i)
	e.Key, e.Seq = f.key(i), binary.LittleEndian.Uint64(rows[:])
	e.Payload = keys.Payload(f[binary.LittleEndian.Uint32(rows[12:]):binary.LittleEndian.Uint32(rows[flatRowBytes+12:])])
}

// touch loads the start of each payload, if they lie far apart, so that those cache misses overlap.
func (f flatBlock) touch() {
	const farBytes = 512
	var sum byte
	for i := 0; i < f.count() && len(f) >= f.count()*farBytes; i++ {
		sum += f[binary.LittleEndian.Uint32(f.rows(i)[12:])]
	}
	runtime.KeepAlive(sum)
}

// search returns the first entry at or after key.
func (f flatBlock) search(key []byte) int {
	return sort.Search(f.count(), func(i int) bool { return bytes.Compare(f.key(i), key) >= 0 })
}

// find returns key's newest version at or before seq.
func (f flatBlock) find(key []byte, seq keys.Seq) (e keys.Entry, found bool) {
	for i := f.search(key); i < f.count() && bytes.Equal(f.key(i), key); i++ {
		if f.read(i, &e); e.Seq <= seq {
			return e, true
		}
	}
	return keys.Entry{}, false
}

// flatten builds a flatBlock in buf. It reports false if that would exceed maxBytes, or a value is damaged.
func flatten(buf []byte, list []keys.Entry, c *codec.Codec, maxBytes int) (_ flatBlock, ok bool) {
	keysAt := countBytes + (len(list)+1)*flatRowBytes
	payloadsAt, valueBytes := keysAt, 0
	for i := range list {
		payloadsAt += len(list[i].Key)
		valueBytes += keys.MaxHeaderBytes + codec.ValueBytes(list[i].Payload)
	}
	if payloadsAt+valueBytes > maxBytes {
		return buf, false
	}
	f := slices.Grow(buf[:0], payloadsAt+valueBytes)[:payloadsAt]
	rows := binary.LittleEndian.AppendUint32(f[:0], uint32(len(list)))
	addRow := func(seq keys.Seq) {
		rows = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(rows, seq), uint64(len(f))<<32|uint64(keysAt))
	}
	for i := range list {
		addRow(list[i].Seq)
		keysAt += copy(f[keysAt:], list[i].Key)
		var err error
		if f, err = c.AppendRaw(f, list[i].Payload); err != nil {
			return buf, false
		}
	}
	addRow(0)
	return f, true
}

func (r *Reader) flat(b Block) cache.Shared {
	if !r.flatBlocks.Load() {
		return cache.Shared{}
	}
	return r.source.decoded.Get(r.owner, uint32(b.start))
}

// keepFlat caches a block's entries, using *buf.
func (r *Reader) keepFlat(b Block, list []keys.Entry, buf *[]byte) {
	flat, ok := flatten(*buf, list, r.source.codec, min(r.source.decoded.MaxBlockBytes(), max(b.size()*maxGrowth, smallFlatBytes)))
	if *buf = flat; ok {
		r.flatBlocks.Store(true)
		r.source.decoded.Add(r.owner, uint32(b.start), flat)
	}
}
