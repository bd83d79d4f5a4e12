package sstable

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestNarrowFilterHoldsEveryKeyAndFewOthers(t *testing.T) {
	const count, bitsPerKey = 4096, 16
	random := rand.New(rand.NewPCG(1, 1))
	var hashes []KeyHash
	for range count {
		hashes = append(hashes, KeyHash(random.Uint64()))
	}
	whole := appendFilter(nil, hashes, bitsPerKey)
	f := narrowFilter{whole, len(whole) / lineBytes}
	for words := wordsPerLine; words > 0; words-- {
		f.data = f.narrowed(words)
		passed := 0
		for _, h := range hashes {
			if !f.mayHold(h) {
				t.Fatalf("%d words deny a key", words)
			}
			if f.mayHold(KeyHash(random.Uint64())) {
				passed++
			}
		}
		if want := math.Pow(0.43, float64(words)) + 0.002; float64(passed)/count > want {
			t.Errorf("%d words pass %d of %d absent keys, want at most %.3f of them", words, passed, count, want)
		}
	}
}

func TestChooseWords(t *testing.T) {
	smallKeys := func(entries float64) runPages { return runPages{entries, entries / 20, 2 * entries} }
	largeValues := func(entries float64) runPages { return runPages{entries, 2 * entries, 2 * entries} }
	for name, c := range map[string]struct {
		runs   []runPages
		memory float64
		want   []int
	}{
		"everything fits":                   {[]runPages{smallKeys(1e6), smallKeys(1e7)}, 3e7, []int{8, 8}},
		"equal runs get equal parts":        {slices.Repeat([]runPages{smallKeys(1e6)}, 4), 2.3e6, []int{2, 2, 2, 2}},
		"small runs come first":             {[]runPages{smallKeys(1e4), smallKeys(1e6), smallKeys(1e8)}, 8e6, []int{8, 8, 0}},
		"indexes come before the last bits": {[]runPages{largeValues(1e7), largeValues(1e9)}, 5e8, []int{7, 1}},
	} {
		if got := chooseWords(c.runs, c.memory); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
