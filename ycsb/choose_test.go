package ycsb

import (
	"maps"
	"math"
	"slices"
	"testing"
)

func TestPopularity(t *testing.T) {
	const records, draws = 100_000, 100_000
	for name, want := range map[string]float64{ // the share of the most popular record
		"C": 1 / 26.469, // scrambled from YCSB's fixed ten billion ranks
		"D": 1 / zeta(records),
	} {
		c := newChooser(workload(t, name), records, newInsertions(records, 1))
		hits := map[int64]int{}
		for operation := range int64(draws) {
			c.begin(1, operation)
			hits[c.record()]++
		}
		most := slices.Max(slices.Collect(maps.Values(hits)))
		if !near(float64(most)/draws, want, 0.05) || (hits[records-1] == most) != (name == "D") {
			t.Errorf("%s: top record drawn %d times and the newest %d, want a share of %.3f", name, most, hits[records-1], want)
		}
	}
}

func TestZetaMatchesTheSum(t *testing.T) {
	var sum float64
	for i := range 50_000 {
		sum += math.Pow(float64(i+1), -0.99)
	}
	if got := zeta(50_000); !near(got, sum, 1e-7) {
		t.Errorf("zeta = %v, want %v", got, sum)
	}
}
