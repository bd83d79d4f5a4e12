package batch

import (
	"testing"

	"github.com/sluice/sluice/internal/keys"
)

func FuzzDecode(f *testing.F) {
	var b Batch
	b.Add([]byte("key"), keys.AppendHeader(nil, keys.Raw, 7), []byte("value"))
	b.Add(nil, keys.Tombstone, nil)
	f.Add(b.Data)
	f.Add(b.Data[:len(b.Data)-1])
	f.Fuzz(func(t *testing.T, data []byte) {
		b, ok := Decode(data)
		n := 0
		for _, payload := range b.All() {
			if n++; len(payload.Body()) >= len(payload) {
				t.Error("a payload has no header")
			}
		}
		if n != b.Count || !ok && n > 0 {
			t.Errorf("%d writes, Count %d, ok %v", n, b.Count, ok)
		}
	})
}
