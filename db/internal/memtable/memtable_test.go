package memtable

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/sluice/sluice/internal/arena"
	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/keys"
)

func TestJournalGivesBackWholeBatches(t *testing.T) {
	a, r := arena.New(1<<20), rand.New(rand.NewPCG(1, 1))
	m := New(a, 10)
	var added, taken []byte
	ends, next := map[keys.Seq]int{}, keys.Seq(11)
	for i := 0; i < 500 || m.Unlogged() > 0; i++ {
		if i < 500 {
			var b batch.Batch
			for range 1 + r.IntN(4) {
				b.Add(make([]byte, r.IntN(2<<r.IntN(16))), keys.Payload{byte(keys.Raw)}, bytes.Repeat([]byte{byte(i)}, r.IntN(2<<r.IntN(17))))
			}
			added = append(added, b.Data...)
			ends[m.Add(&b)] = len(added)
		}
		if r.IntN(10) == 0 && m.Unlogged() > 0 {
			pieces, first, last := m.TakeUnlogged(nil, 100<<10)
			if taken = append(taken, bytes.Join(pieces, nil)...); first != next || ends[last] != len(taken) {
				t.Fatalf("took %d to %d, ending at byte %d; want from %d, ending at %d", first, last, len(taken), next, ends[last])
			}
			next = last + 1
		}
	}
	if !bytes.Equal(taken, added) {
		t.Error("the journal differs from what was added")
	}
	if m.Unref(); a.Room() != a.Limit() {
		t.Errorf("%d bytes leaked", a.Limit()-a.Room())
	}
	a.Shrink()
}
