package rangedel

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/sluice/sluice/internal/keys"
)

func TestEverySetKeepsItsMoment(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	sets, models := []Set{{}}, [][64]keys.Seq{{}}
	for seq := keys.Seq(1); seq < 300; seq++ {
		start, end, model := r.IntN(64), r.IntN(65), models[seq-1]
		span := keys.Span{Start: []byte{byte(start)}, End: []byte{byte(end)}}
		if end == 64 {
			span.End = nil
		}
		for k := start; k < end; k++ {
			model[k] = seq
		}
		sets, models = append(sets, sets[seq-1].With(Fragment{span, seq})), append(models, model)
	}
	for i, set := range sets {
		for k, want := range models[i] {
			key := []byte{byte(k)}
			var found, walked keys.Seq
			if f := set.Find(key); f != nil {
				found = f.Seq
			}
			for f := range set.Overlapping(keys.Span{Start: key, End: keys.After(key)}) {
				walked += f.Seq
			}
			if found != want || walked != want {
				t.Fatalf("set %d, key %d: found %d, walked %d, want %d", i, k, found, walked, want)
			}
		}
	}
}

func depth(n *node) int {
	if n == nil {
		return 0
	}
	return 1 + max(depth(n.left), depth(n.right))
}

func TestNoPatternMakesASetDeep(t *testing.T) {
	const count, maxDepth = 20_000, 80 // a balanced treap of this size is near 37 deep
	key := func(i int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(i)) }
	for name, bounds := range map[string]func(i int) (start, end int){
		"ascending":  func(i int) (int, int) { return 2 * i, 2*i + 1 },
		"descending": func(i int) (int, int) { return 2 * (count - i), 2*(count-i) + 1 },
		"nested":     func(i int) (int, int) { return i, 2*count - i },
		"sliding":    func(i int) (int, int) { return i, i + 100 },
	} {
		for _, set := range []Set{{}, Set{}.With(Fragment{})} {
			for i := range count {
				start, end := bounds(i)
				set = set.With(Fragment{keys.Span{Start: key(start), End: key(end)}, keys.Seq(i + 1)})
			}
			if got := depth(set.root); got > maxDepth {
				t.Errorf("%s: %d deep", name, got)
			}
		}
	}
}
