package rangedel

import (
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
