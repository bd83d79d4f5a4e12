package dataset

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
)

// Names lists the generated sets. The first three compress as the case study's
// do; "random" does not compress.
var Names = []string{"low", "medium", "high", "random"}

// A recipe describes text that alternates fresh symbols with repeats of what
// came just before. LZ4 gains from the repeats alone, ZSTD also from the small
// alphabet, so the two ratios can be set apart.
type recipe struct {
	symbols int // size of the alphabet, which starts at 'a'
	fresh   int // mean length of a run of fresh symbols
	repeat  int // mean length of the repeat after it
}

// recipes is in the order of Names.
var recipes = [...]recipe{
	{symbols: 35, fresh: 700, repeat: 12},
	{symbols: 37, fresh: 61, repeat: 32},
	{symbols: 16, fresh: 37, repeat: 53},
	{symbols: 256, fresh: 1024},
}

// repeatReach is how far back a repeat may start. It is short so that a value's
// redundancy lies within the value, wherever in the pool it is cut.
const repeatReach = 96

// The pools are static rather than allocated: on the heap, each would raise the
// collector's target by its size again. One that is never filled takes no memory.
var (
	pools  [len(recipes)][poolBytes]byte
	filled [len(recipes)]sync.Once
)

// Generate returns the set with one of Names. Its values are the same in every process.
func Generate(name string, sizes Sizes) (*Set, error) {
	i := slices.Index(Names, name)
	if i < 0 {
		return nil, fmt.Errorf("unknown data set %q: choose from %s", name, strings.Join(Names, ", "))
	}
	if err := sizes.Validate(); err != nil {
		return nil, err
	}
	filled[i].Do(func() { recipes[i].fill(pools[i][:], rand.New(rand.NewPCG(uint64(i), 0))) })
	return &Set{pool: pools[i][:], sizes: sizes}, nil
}

func (r recipe) fill(pool []byte, rng *rand.Rand) {
	around := func(mean int) int { return mean/2 + rng.IntN(mean+1) }
	for at := 0; at < len(pool); {
		for end := min(at+around(r.fresh), len(pool)); at < end; at++ {
			pool[at] = 'a' + byte(rng.IntN(r.symbols))
		}
		back := min(repeatReach/2+rng.IntN(repeatReach/2), at)
		for end := min(at+around(r.repeat), len(pool)); at < end; at++ {
			pool[at] = pool[at-back]
		}
	}
}
