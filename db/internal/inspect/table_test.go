package inspect

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/cache"
	"github.com/sluice/sluice/internal/arena"
	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/sstable"
	"github.com/sluice/sluice/vfs"
)

// forgery is a table of one block, whose parts a test rewrites under valid checksums.
type forgery struct {
	meta  sstable.Meta
	data  []byte
	codec *codec.Codec
}

func (f *forgery) Name() string { return "forgery" }

func (f *forgery) ReadRange(_ context.Context, offset int64, n int) (*vfs.Buffer, error) {
	if offset+int64(n) > int64(len(f.data)) {
		return nil, io.ErrUnexpectedEOF
	}
	buf := vfs.NewBuffer(n)
	copy(buf.Bytes, f.data[offset:])
	return buf, nil
}

func forge(t testing.TB) *forgery {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	frames, err := codec.NewFrames()
	must(err)
	f, memory := &forgery{}, arena.New(1<<20)
	f.codec, err = codec.New(keys.Raw, frames, nil)
	must(err)
	var out bytes.Buffer
	source := sstable.NewSource(cache.New(memory), cache.NewDecoded(memory), sstable.NewSummaries(memory))
	source.UseCodec(f.codec)
	w := sstable.NewWriter(source, &f.meta, f, &out, sstable.WriterOptions{FilterBits: filterBits})
	for _, key := range []string{"a", "m", "z"} {
		must(w.Add(&keys.Entry{Key: []byte(key), Seq: 1, Payload: append(keys.AppendHeader(nil, keys.Raw, 0), "value"...)}, false))
	}
	r, err := w.Finish()
	must(err)
	r.Close()
	f.data, f.meta.ID = out.Bytes(), 7 // the same in every fuzzing process
	footer := f.data[len(f.data)-48:]
	binary.LittleEndian.PutUint64(footer[16:], f.meta.ID)
	wire.Seal(footer[:40], 0, 0)
	return f
}

const blockPart, indexPart, filterPart, summaryPart = 0, 1, 2, 3

// parts returns the block, the two pages and the summary, without their checksums.
func (f *forgery) parts() (parts [][]byte) {
	const filterBytes = 64 + wire.ChecksumBytes
	from := int64(0)
	for _, end := range []int64{f.meta.IndexOffset, f.meta.SummaryOffset - filterBytes, f.meta.SummaryOffset, f.meta.Bytes - 48} {
		parts, from = append(parts, f.data[from:end-wire.ChecksumBytes]), end
	}
	return parts
}

func (f *forgery) verify(t *testing.T) (flaws []string, entries int) {
	offset := 0
	for _, part := range f.parts() {
		offset += len(wire.Seal(part, 0, f.meta.ID^uint64(offset)))
	}
	var last *keys.Entry
	err := sstable.Verify(t.Context(), f, &f.meta, f.codec, func(flaw sstable.Flaw) { flaws = append(flaws, flaw.Detail) }, func(e *keys.Entry) bool {
		if last != nil && keys.Compare(last, e) >= 0 {
			t.Errorf("%q follows %q", e.Key, last.Key)
		}
		last, entries = &keys.Entry{Key: bytes.Clone(e.Key), Seq: e.Seq}, entries+1
		return true
	})
	if err != nil {
		t.Fatal(err)
	}
	return flaws, entries
}

func TestBrokenInvariantsAreNamed(t *testing.T) {
	if flaws, entries := forge(t).verify(t); len(flaws) > 0 || entries != 3 {
		t.Fatalf("a sound table has %d entries, and flaws %q", entries, flaws)
	}
	replace := func(part []byte, old, with string) { copy(part[bytes.Index(part, []byte(old)):], with) }
	for invariant, breakIt := range map[string]func(*forgery){
		"keysAscend":   func(f *forgery) { replace(f.parts()[blockPart], "m", "a") },
		"valuesDecode": func(f *forgery) { replace(f.parts()[blockPart], "\x02value", "\x04") },
		"indexAgrees":  func(f *forgery) { replace(f.parts()[indexPart], "\x03\x00", "\x02") }, // the block's entries
		"filterAgrees": func(f *forgery) { clear(f.parts()[filterPart]) },
		"metaAgrees":   func(f *forgery) { f.meta.Entries++ },
	} {
		f := forge(t)
		breakIt(f)
		if flaws, _ := f.verify(t); !slices.ContainsFunc(flaws, func(flaw string) bool { return strings.HasPrefix(flaw, invariant) }) {
			t.Errorf("%s is broken, and the flaws are %q", invariant, flaws)
		}
	}
}

func FuzzVerify(f *testing.F) {
	sound := forge(f)
	for part := range uint8(summaryPart + 1) {
		f.Add(part, uint8(1), []byte{0xff})
	}
	f.Fuzz(func(t *testing.T, which, at uint8, patch []byte) {
		table := &forgery{sound.meta, bytes.Clone(sound.data), sound.codec}
		part := table.parts()[which%(summaryPart+1)]
		copy(part[int(at)%len(part):], patch)
		flaws, entries := table.verify(t)
		var out bytes.Buffer
		err := sstable.Copy(t.Context(), table, &table.meta, &out)
		if len(flaws) == 0 && (entries != 3 || err != nil) || err == nil && !bytes.Equal(out.Bytes(), table.data) {
			t.Fatalf("%d entries, flaws %q; copied %d bytes, error %v", entries, flaws, out.Len(), err)
		}
	})
}
