package sstable

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/sluice/sluice/cache"
	"github.com/sluice/sluice/internal/arena"
	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/vfs"
)

type bufferFile struct{ bytes.Buffer }

func (*bufferFile) Name() string { return "table" }

func (f *bufferFile) ReadRange(_ context.Context, offset int64, n int) (*vfs.Buffer, error) {
	if offset+int64(n) > int64(f.Len()) {
		return nil, io.ErrUnexpectedEOF
	}
	buf := vfs.NewBuffer(n)
	copy(buf.Bytes, f.Bytes()[offset:])
	return buf, nil
}

// writeSample writes n keys with two versions each.
func writeSample(t testing.TB, n int, kind keys.Kind) (*Source, *Meta, *bufferFile, []keys.Entry) {
	a := arena.New(1 << 20)
	source := NewSource(cache.New(a), cache.NewDecoded(a), NewSummaries(a))
	t.Cleanup(func() { source.decoded.Clear(); source.cache.Clear(); a.Shrink() })
	frames, err := codec.NewFrames()
	if err == nil {
		source.codec, err = codec.New(kind, frames, nil)
	}
	meta, file := new(Meta), new(bufferFile)
	w := NewWriter(source, meta, file, file, WriterOptions{FilterBits: 16})
	var all []keys.Entry
	for i := 0; i < 2*n && err == nil; i++ {
		all = append(all, keys.Entry{Key: fmt.Appendf(nil, "key%06d", i&^1), Seq: keys.Seq(2 - i&1), Payload: fmt.Appendf([]byte{byte(keys.Raw)}, "value%d", i)})
		err = w.Add(&all[i], false)
	}
	r, finishErr := w.Finish()
	if err = errors.Join(err, finishErr); err != nil {
		t.Fatal(err)
	}
	r.Close()
	return source, meta, file, all
}

func readAll(ctx context.Context, r *Reader, dir keys.Direction) (all []keys.Entry, err error) {
	var c Cursor
	c.Reset(ctx, Plan{ReadAhead: true})
	defer c.Close()
	c.Open(r)
	for e := c.Seek(nil, dir); e != nil; e = c.Step() {
		all = append(all, keys.Entry{Key: bytes.Clone(e.Key), Seq: e.Seq, Payload: bytes.Clone(e.Payload)})
	}
	if dir == keys.Backward {
		slices.Reverse(all)
	}
	return all, c.Err()
}

func sameEntry(a, b keys.Entry) bool {
	return keys.Compare(&a, &b) == 0 && bytes.Equal(a.Payload, b.Payload)
}

func TestReadsWhatWasWritten(t *testing.T) {
	for _, kind := range []keys.Kind{keys.Raw, keys.LZ4, keys.ZSTD} {
		source, meta, file, want := writeSample(t, 20_000, kind)
		r := NewReader(source, meta, file)
		for _, dir := range []keys.Direction{keys.Forward, keys.Backward} {
			if got, err := readAll(t.Context(), r, dir); err != nil || !slices.EqualFunc(got, want, sameEntry) {
				t.Errorf("kind %d, backward %v: %d entries, %v", kind, dir, len(got), err)
			}
		}
		var s Scratch
		falsePositives := 0
		for i := 0; i < len(want); i += 7 {
			b, maybe, _ := r.Locate(t.Context(), want[i].Key, Hash(want[i].Key))
			if e, _, err := r.Find(t.Context(), b, want[i].Key, want[i].Seq, &s); !maybe || err != nil || !sameEntry(e, want[i]) {
				t.Fatalf("kind %d: entry %d: %v, %v", kind, i, e, err)
			}
			absent := keys.After(want[i].Key)
			if _, maybe, _ = r.Locate(t.Context(), absent, Hash(absent)); maybe {
				falsePositives++
			}
		}
		if r.Close(); falsePositives > 20 || source.cache.Bytes(cache.Index) > 0 {
			t.Errorf("kind %d: %d false positives, %d index bytes left", kind, falsePositives, source.cache.Bytes(cache.Index))
		}
	}
}

func TestEveryFlippedByteIsDamage(t *testing.T) {
	source, meta, file, want := writeSample(t, 20, keys.Raw)
	for i := range file.Bytes() {
		file.Bytes()[i] ^= 1
		r := NewReader(source, meta, file)
		_, scanErr := readAll(t.Context(), r, keys.Forward)
		_, _, getErr := r.Locate(t.Context(), want[0].Key, Hash(want[0].Key))
		if !errors.Is(errors.Join(scanErr, getErr), wire.ErrCorrupt) {
			t.Fatalf("byte %d: %v, %v", i, scanErr, getErr)
		}
		r.Close()
		file.Bytes()[i] ^= 1
	}
}

// The fuzz targets go behind the checksums, which random input would never pass.

func FuzzBlock(f *testing.F) {
	e := keys.Entry{Key: []byte("key"), Seq: 1, Payload: keys.Tombstone}
	f.Add(appendEntry(appendEntry(nil, nil, &e), []byte("k"), &e), e.Key)
	f.Fuzz(func(t *testing.T, block, key []byte) {
		var b entries
		if found, ok, _ := findEntry(block, key, keys.MaxSeq, 0); b.decode(block, 0) && ok &&
			!slices.ContainsFunc(b.list, func(e keys.Entry) bool { return sameEntry(e, found) }) {
			t.Errorf("found %v, which the block does not hold", found)
		}
	})
}

func FuzzPages(f *testing.F) {
	var b indexBuilder
	b.add(100, 1, []byte("k"))
	f.Add(b.finish(nil), []byte("k"))
	f.Add(make([]byte, lineBytes), []byte("k"))
	f.Fuzz(func(t *testing.T, page, key []byte) {
		s := &section{data: extent{0, 100}}
		if p := indexPage(page); p.valid(s.data) {
			if b := p.block(s, position{0, p.search(s, key)}); b.start < 0 || b.end > 100 || b.size() <= wire.ChecksumBytes {
				t.Errorf("block %v lies outside its section", b)
			}
		}
		if filter(page).valid() {
			filter(page).mayHold(Hash(key))
		}
	})
}

func FuzzSummary(f *testing.F) {
	_, meta, file, _ := writeSample(f, 2, keys.Raw)
	f.Add(file.Bytes()[meta.SummaryOffset:][:256], file.Bytes()[meta.Bytes-footerBytes:][:footerBytes-wire.ChecksumBytes])
	f.Fuzz(func(t *testing.T, body, footer []byte) {
		if m, err := decodeFooter("f", wire.Seal(bytes.Clone(footer), 0, 0), meta.Bytes); err == nil && !m.LaidOut() {
			t.Errorf("footer %+v points outside the file", m)
		}
		tail := meta.appendFooter(wire.Seal(bytes.Clone(body), 0, meta.salt(meta.SummaryOffset)))
		if _, _, s, err := decodeTail("f", tail, meta); err == nil && s[len(s)-1].filter.end != meta.SummaryOffset {
			t.Errorf("sections %v do not fill the file", s)
		}
	})
}
