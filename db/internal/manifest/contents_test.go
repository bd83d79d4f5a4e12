package manifest

import (
	"bytes"
	"testing"

	"github.com/sluice/sluice/internal/wire"
)

func TestEditCannotCopyWhatIsNotThereOrCopyTwice(t *testing.T) {
	base := &contents{books: [][]byte{{1}, {2}}}
	for name, c := range map[string]struct {
		books      []uint64 // the number of pieces, and the count and index of each
		wellFormed bool
	}{
		"both":         {[]uint64{2, 1, 1, 1, 0}, true},
		"twice":        {[]uint64{2, 2, 0, 1, 0}, false},
		"past the end": {[]uint64{1, 2, 1}, false},
		"wrapping":     {[]uint64{1, 2, 1<<64 - 1}, false},
	} {
		edit := append(wire.AppendInts(nil, c.books...), 0, 0, 0, 0)
		if got := new(Manifest).applyEdit(base, edit); got != c.wellFormed {
			t.Errorf("%s: well formed is %t", name, got)
		}
	}
}

func FuzzEdit(f *testing.F) {
	h, m := newHistory(2), new(Manifest)
	for range 20 {
		m = h.next(m)
	}
	base := m.contents()
	for range 10 {
		m = h.next(m)
		f.Add(m.editFrom(base))
	}
	f.Fuzz(func(t *testing.T, edit []byte) {
		var first, second Manifest
		if !first.applyEdit(base, edit) {
			return
		}
		if !second.applyEdit(base, first.editFrom(base)) || !bytes.Equal(first.Encode(), second.Encode()) {
			t.Error("an edit that was read cannot be written")
		}
	})
}
