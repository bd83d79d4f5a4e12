package warm

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"slices"
	"testing"

	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
)

const sampleStoreID = 7

var (
	sampleHeader = header{nonce: 9, books: sumBooks([][]byte{{1}}), tables: []uint64{11, 12}}
	sampleItems  = []item{
		{tables: []int{0, 1}, record: keys.Entry{Key: []byte("key"), Seq: 5, Payload: append(keys.AppendHeader(nil, keys.Raw, 3), "value"...)}},
		{tables: []int{1}, offset: 4096, block: []byte("block")},
	}
)

// fileOf returns a file of a header and one frame for each body.
func fileOf(head []byte, bodies ...[]byte) []byte {
	file := appendFrame(nil, head, sampleStoreID)
	for i, body := range bodies {
		file = appendFrame(file, body, sampleHeader.nonce+1+uint64(i))
	}
	return file
}

// itemsIn returns the items up to the first fault.
func itemsIn(file []byte) (items []item, _ error) {
	frames := &frameReader{in: bytes.NewReader(file)}
	h, err := frames.header(sampleStoreID)
	for err == nil {
		var body []byte
		body, err = frames.next()
		for d := (&wire.Decoder{Rest: slices.Clone(body)}); len(d.Rest) > 0 && err == nil; {
			var it item
			if err = it.decode(d, len(h.tables)); err == nil {
				items = append(items, it)
			}
		}
	}
	return items, err
}

func TestDamageLeavesOnlyEarlierItems(t *testing.T) {
	file := fileOf(sampleHeader.encode(), sampleItems[0].append(nil), sampleItems[1].append(nil))
	if items, err := itemsIn(file); !errors.Is(err, io.EOF) || !reflect.DeepEqual(items, sampleItems) {
		t.Fatalf("round trip: %v, %v", items, err)
	}
	for i := range file {
		flipped := slices.Clone(file)
		flipped[i] ^= 4
		for _, damaged := range [][]byte{flipped, file[:i]} {
			items, _ := itemsIn(damaged)
			if len(items) > 1 || len(items) == 1 && !reflect.DeepEqual(items[0], sampleItems[0]) {
				t.Fatalf("at byte %d: got %v", i, items)
			}
		}
	}
}

func TestOtherVersionsAreIgnored(t *testing.T) {
	head := sampleHeader.encode()
	head[len(magic)]++
	if items, err := itemsIn(fileOf(head, sampleItems[0].append(nil))); len(items) > 0 || !errors.Is(err, errUnusable) {
		t.Errorf("got %v, %v", items, err)
	}
}

func TestBooksMustBeTheSame(t *testing.T) {
	sum := sampleHeader.books
	if !sum.begins([][]byte{{1}, {2}}) || sum.begins([][]byte{{2}}) || sum.begins(nil) {
		t.Error("a sum must match the lists that begin with its books, and no others")
	}
}

func FuzzFile(f *testing.F) {
	f.Add(sampleHeader.encode(), sampleItems[1].append(sampleItems[0].append(nil)))
	f.Fuzz(func(t *testing.T, head, body []byte) {
		_, _ = itemsIn(body) // it must not panic on unsealed bytes either
		items, _ := itemsIn(fileOf(head, body))
		for _, it := range items {
			var again item
			if err := again.decode(&wire.Decoder{Rest: it.append(nil)}, slices.Max(it.tables)+1); err != nil || !reflect.DeepEqual(again, it) {
				t.Errorf("%v came back as %v: %v", it, again, err)
			}
		}
	})
}
