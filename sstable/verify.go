package sstable

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"syscall"

	"github.com/cespare/xxhash/v2"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/vfs"
)

// Copy writes a table's bytes to w, each only once its checksum has matched.
// It keeps one read in flight, and uses no cache.
func Copy(ctx context.Context, file File, meta *Meta, w io.Writer) error {
	t := newPass(ctx, file, meta)
	sections, err := t.summary()
	if err != nil {
		return err
	}
	emit := func(from *tape, at extent) error {
		if _, err := from.unseal(at); err != nil {
			return err
		}
		_, err := w.Write(from.held(at))
		return err
	}
	for i := range sections {
		index, err := t.index(&sections[i])
		for b := 0; err == nil && b < index.count(); b++ {
			err = emit(&t.data, index.block(&sections[i], position{i, b}).extent)
		}
		if err != nil {
			return err
		}
	}
	for _, s := range sections {
		for _, at := range []extent{s.index, s.filter} {
			if err := emit(&t.pages, at); err != nil {
				return err
			}
		}
	}
	_, err = w.Write(t.tail)
	return err
}

// Flaw is damage to a table, and the keys that it affects.
type Flaw struct {
	wire.Damage
	Keys keys.Span
	Lost bool // entries cannot be read; otherwise only the way to find them is damaged
}

// Verify checks every byte of a table, reports each flaw, and goes on. It yields, in
// order, every entry that can be trusted, until yield returns false. Its error is never damage.
func Verify(ctx context.Context, file File, meta *Meta, c *codec.Codec, report func(Flaw), yield func(*keys.Entry) bool) error {
	v := verifier{pass: newPass(ctx, file, meta), codec: c, report: report, yield: yield}
	sections, err := v.summary()
	if v.failed(err, meta.Span, false) {
		v.unindexed(extent{0, meta.IndexOffset}, meta.Span)
	}
	span := keys.Span{Start: meta.Span.Start}
	for i := 0; i < len(sections) && !v.stopped; i++ {
		span.End = keys.After(sections[i].last)
		v.section(&sections[i], span)
		span.Start = span.End
	}
	if !v.stopped && !v.lost && v.count != meta.Entries {
		v.failed(v.data.damage(meta.SummaryOffset, "metaAgrees: the number of entries is not as recorded"), meta.Span, true)
	}
	return v.err
}

type verifier struct {
	*pass
	codec  *codec.Codec
	report func(Flaw)
	yield  func(*keys.Entry) bool

	entries
	expanded, value []byte
	lastKey         []byte
	count           int64
	lost, stopped   bool
	err             error
}

// failed reports err if it is damage, and stops at any other.
func (v *verifier) failed(err error, span keys.Span, lost bool) bool {
	if damage, ok := errors.AsType[*wire.Damage](err); ok {
		v.lost = v.lost || lost
		v.report(Flaw{*damage, span.Clone(), lost})
	} else if err != nil {
		v.err, v.stopped = err, true
	}
	return err != nil
}

func (v *verifier) section(s *section, span keys.Span) {
	index, err := v.index(s)
	if v.failed(err, span, false) {
		v.unindexed(s.data, span)
		return
	}
	if !bytes.Equal(index.separator(index.count()-1), s.last) {
		v.failed(v.data.damage(s.index.start, "indexAgrees: the page does not end where the summary says"), span, false)
	}
	bloom, err := v.pages.unseal(s.filter)
	if err == nil && !filter(bloom).valid() {
		bloom, err = nil, v.data.damage(s.filter.start, "malformed filter page")
	}
	v.failed(err, span, false)
	for i := 0; i < index.count() && !v.stopped; i++ {
		b := index.block(s, position{block: i})
		span.End = keys.After(index.separator(i))
		if v.block(b.extent, span) {
			v.compareWithPages(b, span, bloom)
		}
		span.Start = span.End
	}
}

func (v *verifier) compareWithPages(b Block, span keys.Span, bloom filter) {
	if b.entries != min(len(v.list), math.MaxUint16) || !span.Contains(v.list[0].Key) || !span.Contains(v.lastKey) {
		v.failed(v.data.damage(b.start, "indexAgrees: the block is not as the index says"), span, false)
	}
	for i := 0; i < len(v.list) && bloom != nil; i++ {
		if !bloom.mayHold(Hash(v.list[i].Key)) {
			v.failed(v.data.damage(b.start, "filterAgrees: the filter denies a key of the block"), span, false)
			return
		}
	}
}

// block yields a block's entries if all are sound, and reports whether they were.
func (v *verifier) block(at extent, span keys.Span) bool {
	stored, err := v.data.unseal(at)
	if err == nil {
		if detail := v.examine(stored); detail != "" {
			err = v.data.damage(at.start, detail)
		}
	}
	if v.failed(err, span, true) {
		return false
	}
	v.count += int64(len(v.list))
	v.lastKey = append(v.lastKey[:0], v.list[len(v.list)-1].Key...)
	for i := 0; i < len(v.list) && !v.stopped; i++ {
		v.stopped = !v.yield(&v.list[i])
	}
	return true
}

// examine decodes a block, and says what is wrong with it, if anything.
func (v *verifier) examine(stored []byte) string {
	var err error
	v.expanded, err = v.codec.Decompress(v.expanded[:0], stored[:len(stored)-1], keys.Kind(stored[len(stored)-1]))
	if err != nil || !v.decode(v.expanded, v.meta.SeqBase) {
		return "malformed block"
	}
	if v.count > 0 && bytes.Compare(v.lastKey, v.list[0].Key) >= 0 {
		return "keysAscend: the block does not follow the one before"
	}
	for i := range v.list {
		e := &v.list[i]
		if kind := e.Payload.Kind(); kind != keys.Delete && kind != keys.Raw {
			v.value, err = v.codec.Unpack(v.value[:0], e.Payload)
		}
		switch {
		case err != nil:
			return "valuesDecode: " + err.Error()
		case i > 0 && keys.Compare(&v.list[i-1], e) >= 0:
			return "keysAscend: the block is out of order"
		case !v.meta.Span.Contains(e.Key) || e.Seq < v.meta.Oldest() || e.Seq > v.meta.Newest():
			return "metaAgrees: an entry lies outside the table's keys or sequence numbers"
		}
	}
	return ""
}

// unindexed reads blocks whose index is lost, as far as the first that is damaged too.
func (v *verifier) unindexed(data extent, span keys.Span) {
	for data.start < data.end && !v.stopped {
		at, err := v.findBlock(data)
		if v.failed(err, span, true) {
			return
		}
		if data.start = at.end; v.block(at, span) {
			span.Start = keys.After(v.lastKey)
		}
	}
}

// findBlock returns the block at data's start: it ends with the first 8 bytes that are its checksum.
func (v *verifier) findBlock(data extent) (extent, error) {
	sum := xxhash.New()
	for from := data.start; from+wire.ChecksumBytes < data.end; from += blockBytes {
		piece, err := v.data.at(extent{from, min(from+blockBytes+wire.ChecksumBytes, data.end)})
		if err != nil {
			return extent{}, err
		}
		for n := 1; n+wire.ChecksumBytes <= len(piece); n++ {
			_, _ = sum.Write(piece[n-1 : n]) // it cannot fail
			if keys.Kind(piece[n-1]) <= keys.ZSTD && binary.LittleEndian.Uint64(piece[n:]) == sum.Sum64()^v.meta.salt(data.start) {
				return extent{data.start, from + int64(n) + wire.ChecksumBytes}, nil
			}
		}
	}
	return extent{}, v.data.damage(data.start, "block is damaged, and without an index those after it cannot be found")
}

// pass reads a whole table once, in order.
type pass struct {
	meta        *Meta
	data, pages tape
	tail        []byte // from the summary on
}

func newPass(ctx context.Context, file File, meta *Meta) *pass {
	return &pass{
		meta:  meta,
		data:  tape{ctx: ctx, file: file, meta: meta, what: "block", limit: meta.IndexOffset},
		pages: tape{ctx: ctx, file: file, meta: meta, what: "index or filter page", limit: meta.SummaryOffset},
	}
}

func (p *pass) summary() (summary, error) {
	tail, err := p.pages.at(extent{p.meta.SummaryOffset, p.meta.Bytes})
	if err != nil {
		return nil, err
	}
	p.tail = bytes.Clone(tail)
	_, _, sections, err := decodeTail(p.pages.file.Name(), p.tail, p.meta)
	return sections, err
}

func (p *pass) index(s *section) (indexPage, error) {
	page, err := p.pages.unseal(s.index)
	if err == nil && !indexPage(page).valid(s.data) {
		err = p.pages.damage(s.index.start, "malformed index page")
	}
	return bytes.Clone(page), err
}

// tape serves ascending extents of one part of a table from full-sized reads.
type tape struct {
	ctx   context.Context
	file  File
	meta  *Meta
	what  string // it holds, for messages
	limit int64  // where it stops reading ahead

	start int64
	buf   []byte
}

// at returns an extent's bytes, which are valid until the next call.
func (t *tape) at(e extent) ([]byte, error) {
	end := t.start + int64(len(t.buf))
	if e.start < t.start || e.start > end {
		t.start, t.buf, end = e.start, t.buf[:0], e.start
	}
	if e.end > end {
		t.start, t.buf = e.start, append(t.buf[:0], t.buf[e.start-t.start:]...)
		ahead := min(end&^(vfs.SectorBytes-1)+vfs.MaxRequestBytes, t.limit)
		buf, err := read(t.ctx, t.file, extent{end, max(ahead, e.end)})
		if ahead > e.end && (errors.Is(err, wire.ErrCorrupt) || errors.Is(err, syscall.EIO)) {
			buf, err = read(t.ctx, t.file, extent{end, e.end}) // the trouble may lie past e
		}
		if errors.Is(err, syscall.EIO) {
			return nil, t.damage(e.start, "the device cannot read this "+t.what)
		} else if err != nil {
			return nil, err
		}
		t.buf = append(t.buf, buf.Bytes...)
		buf.Release()
	}
	return t.held(e), nil
}

func (t *tape) held(e extent) []byte { return t.buf[e.start-t.start : e.end-t.start] }

func (t *tape) unseal(e extent) ([]byte, error) {
	sealed, err := t.at(e)
	if err != nil {
		return nil, err
	}
	body, ok := wire.Unseal(sealed, t.meta.salt(e.start))
	if !ok {
		return nil, t.damage(e.start, t.what+" checksum mismatch")
	}
	return body, nil
}

func (t *tape) damage(offset int64, detail string) error {
	return &wire.Damage{File: t.file.Name(), Offset: offset, Detail: detail}
}
