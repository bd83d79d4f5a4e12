package sstable

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/counter"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
)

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
		span.End = keys.After(sections[i].last.bytes())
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
		v.report(Flaw{*damage, span.Intersect(v.meta.Span).Clone(), lost})
	} else if err != nil {
		v.err, v.stopped = err, true
	}
	return err != nil
}

func (v *verifier) section(s *section, span keys.Span) {
	var prefixes filter
	if s.prefixes.size() > 0 {
		prefixes = v.filter(s.prefixes, span)
	}
	index, err := v.index(s)
	if v.failed(err, span, false) {
		v.unindexed(s.data, span)
		return
	}
	if s.last.compare(index.separator(s, index.count()-1)) != 0 {
		v.failed(v.data.damage(s.index.start, "indexAgrees: the page does not end where the summary says"), span, false)
	}
	bloom := v.filter(s.filter, span)
	for i := 0; i < index.count() && !v.stopped; i++ {
		b := index.block(s, position{block: i})
		span.End = keys.After(index.separator(s, i))
		if v.block(b.extent, span) {
			v.compareWithPages(b, span, bloom)
			v.compareWithPrefixes(b, span, prefixes)
		}
		span.Start = span.End
	}
}

// filter returns a copy of a filter page, or nil if it is damaged.
func (v *verifier) filter(at extent, span keys.Span) filter {
	page, err := v.pages.unseal(at)
	if err == nil && !filter(page).valid() {
		err = v.data.damage(at.start, "malformed filter page")
	}
	if v.failed(err, span, false) {
		return nil
	}
	return bytes.Clone(page)
}

func (v *verifier) compareWithPrefixes(b Block, span keys.Span, prefixes filter) {
	var hashes []KeyHash
	for i := 0; i < len(v.list) && prefixes != nil; i++ {
		hashes = appendPrefixHashes(hashes[:0], v.meta.Prefixes, v.list[i].Key, 0)
		if slices.ContainsFunc(hashes, func(h KeyHash) bool { return !prefixes.mayHold(h) }) {
			v.failed(v.data.damage(b.start, "filterAgrees: the filter denies a prefix in the block"), span, false)
			return
		}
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
	v.expanded, err = v.codec.Decompress(v.expanded[:0], stored[:len(stored)-1], kindOf(stored))
	if err != nil || !v.decode(v.expanded, v.meta.SeqBase) {
		return "malformed block"
	}
	if v.count > 0 && bytes.Compare(v.lastKey, v.list[0].Key) >= 0 {
		return "keysAscend: the block does not follow the one before"
	}
	for i := range v.list {
		e := &v.list[i]
		if kind := e.Payload.Kind(); kind != keys.Delete && kind != keys.Raw && kind != keys.Add {
			v.value, err = v.codec.Unpack(v.value[:0], e.Payload)
		}
		switch {
		case err != nil:
			return "valuesDecode: " + err.Error()
		case e.Payload.Kind() == keys.Add && (v.meta.Adds == 0 || !counter.Valid(e.Payload)):
			return "valuesDecode: an Add is malformed, or not counted"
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
