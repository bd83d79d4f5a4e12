package manifest

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/expiry"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/sstable"
	"github.com/sluice/sluice/wal"
)

func sample() []byte {
	span := keys.Span{Start: []byte("a"), End: []byte("b")}
	table := &Table{Meta: sstable.Meta{Bytes: 4096, Entries: 1, Span: span, Samples: [][]byte{span.Start}}, Num: 3}
	table = table.Trim([]byte("ab"), 1000)
	return (&Manifest{
		StoreID: 1, Volumes: []Volume{{Dir: "/d"}}, Logs: []wal.File{{Num: 2, Bytes: 4096}}, Books: [][]byte{{1}},
		Expired: expiry.Marks{{Seq: 2, Time: 9}, {Seq: 4, Time: 7}},
		Deletes: rangedel.Set{}.With(rangedel.Fragment{Span: span, Seq: 5}), Levels: [][]*Table{{table}, nil},
	}).Encode()
}

func TestEveryFlippedByteIsDamage(t *testing.T) {
	data := sample()
	if m, err := Decode("m", data); err != nil || !bytes.Equal(m.Encode(), data) {
		t.Fatalf("round trip: %v", err)
	}
	for i := range data {
		data[i] ^= 2
		if _, err := Decode("m", data); !errors.Is(err, wire.ErrCorrupt) {
			t.Fatalf("byte %d: %v", i, err)
		}
		data[i] ^= 2
	}
}

func TestUnknownFields(t *testing.T) {
	withField := func(tag uint64) []byte {
		known := fields
		defer func() { fields = known }()
		fields = append(slices.Clone(known), field{tag: tag, encode: func(*Manifest) []byte { return []byte("later") }})
		return sample()
	}
	if m, err := Decode("m", withField(1000)); err != nil || !bytes.Equal(m.Encode(), sample()) {
		t.Errorf("an optional field was not skipped: %v", err)
	}
	if _, err := Decode("m", withField(1001)); !errors.Is(err, wire.ErrNewerFormat) || !strings.Contains(err.Error(), "field 1001") {
		t.Errorf("a required field gave %v", err)
	}
	if _, err := Decode("m", withField(1)); !errors.Is(err, wire.ErrCorrupt) {
		t.Errorf("a repeated field gave %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	body, _ := wire.Unseal(sample(), 0)
	f.Add(body[:128])
	f.Fuzz(func(t *testing.T, body []byte) {
		if m, err := Decode("m", wire.Seal(bytes.Clone(body), 0, 0)); err == nil {
			if _, err := Decode("m", m.Encode()); err != nil {
				t.Errorf("a manifest that was read cannot be written: %v", err)
			}
		}
	})
}
