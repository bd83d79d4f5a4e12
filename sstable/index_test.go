package sstable

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
)

// branchingKeys returns keys in order, each of which goes on from some part of an earlier one.
func branchingKeys(random *rand.Rand, count, maxStep int) [][]byte {
	all := [][]byte{{}}
	for range count {
		key := all[random.IntN(len(all))]
		key = bytes.Clone(key[:len(key)-min(len(key), random.IntN(1<<random.IntN(13)))])
		for range min(1+random.IntN(1+maxStep>>random.IntN(16)), keys.MaxKeyBytes-len(key)) {
			key = append(key, []byte{0, 1, 'k', 0xff}[random.IntN(4)])
		}
		all = append(all, key)
	}
	slices.SortFunc(all, bytes.Compare)
	return slices.CompactFunc(all, bytes.Equal)
}

func TestIndexFindsKeysOfAnyShape(t *testing.T) {
	for seed := range uint64(16) {
		random := rand.New(rand.NewPCG(seed, 0))
		all := branchingKeys(random, 500, 4<<seed)
		source, meta, file, _ := writeSample(t, 1, keys.Raw)
		file.Reset()
		w := NewWriter(source, meta, file, file, WriterOptions{FilterBits: 16})
		var stored [][]byte // every other key, so that the rest are absent
		for i := 0; i < len(all); i += 2 {
			stored = append(stored, all[i])
			payload := append(keys.Payload{byte(keys.Raw)}, make([]byte, random.IntN(6000))...)
			if err := w.Add(&keys.Entry{Key: all[i], Seq: 1, Payload: payload}, false); err != nil {
				t.Fatal(err)
			}
		}
		r, err := w.Finish()
		if err != nil {
			t.Fatal(err)
		}
		r.Close()

		r = NewReader(source, meta, file)
		var c Cursor
		for _, key := range all[1:] {
			at, present := slices.BinarySearchFunc(stored, key, bytes.Compare)
			for dir, want := range map[keys.Direction]int{keys.Forward: at, keys.Backward: at - 1} {
				c.Reset(t.Context(), Plan{})
				c.Open(r)
				e := c.Seek(key, dir)
				if (e == nil) != (want == len(stored)) || e != nil && !bytes.Equal(e.Key, stored[want]) {
					t.Fatalf("seed %d: a seek, backward %v, missed key %d: %v", seed, dir, want, c.Err())
				}
			}
			if _, maybe, err := r.Locate(t.Context(), key, Hash(key)); err != nil || present && !maybe {
				t.Fatalf("seed %d: key %d is denied: %v", seed, at, err)
			}
		}
		c.Close()
		sections, _ := r.sections(t.Context())
		for _, s := range sections {
			if s.index.size() > countBytes+maxIndexPageBytes+wire.ChecksumBytes {
				t.Errorf("seed %d: an index page of %d bytes", seed, s.index.size())
			}
		}
		if r.Close(); source.summaries.bytes != 0 || len(source.summaries.chunks.uses) != 0 {
			t.Errorf("seed %d: %d bytes of summaries are left", seed, source.summaries.bytes)
		}
		report := func(f Flaw) { t.Errorf("seed %d: %s", seed, f.Detail) }
		if err := Verify(t.Context(), file, meta, source.codec, report, func(*keys.Entry) bool { return true }); err != nil {
			t.Error(err)
		}
	}
}

func TestNewerTableIsRefused(t *testing.T) {
	_, meta, file, _ := writeSample(t, 2, keys.Raw)
	footer := file.Bytes()[meta.Bytes-footerBytes:]
	binary.LittleEndian.PutUint64(footer[len(magic):], formatVersion+1)
	wire.Seal(footer[:footerBytes-wire.ChecksumBytes], 0, 0)
	if _, _, err := Describe(t.Context(), file, meta.Bytes); !errors.Is(err, wire.ErrNewerFormat) {
		t.Errorf("got %v", err)
	}
}

func FuzzKeyCoder(f *testing.F) {
	f.Add(new(KeyCoder).AppendList(nil, [][]byte{[]byte("apple"), []byte("apply"), nil, []byte("b")}))
	f.Fuzz(func(t *testing.T, data []byte) {
		d := wire.Decoder{Rest: data}
		list := new(KeyCoder).ReadList(&d)
		if d.Failed {
			return
		}
		d = wire.Decoder{Rest: new(KeyCoder).AppendList(nil, list)}
		if again := new(KeyCoder).ReadList(&d); d.Failed || !slices.EqualFunc(list, again, bytes.Equal) {
			t.Errorf("%q came back as %q", list, again)
		}
	})
}
