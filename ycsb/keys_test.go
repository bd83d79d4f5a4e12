package ycsb

import (
	"slices"
	"testing"

	"github.com/pingcap/go-ycsb/pkg/util"
)

// A memtable holds consecutive records. Unless they span the key space, its
// table overlaps few others and a load needs less merging than a random one.
func TestConsecutiveRecordsSpanTheKeySpace(t *testing.T) {
	regions := func(place func(record int64) uint64) int {
		seen := map[uint64]bool{}
		for record := range int64(20_000) {
			seen[place(record)>>53&1023] = true
		}
		return len(seen)
	}
	ours := regions(func(r int64) uint64 { return position(r, false) })
	theirs := regions(func(r int64) uint64 { return uint64(util.Hash64(r)) })
	if ours != 1024 || theirs > 100 {
		t.Errorf("records fall in %d of 1024 regions, and in %d with go-ycsb's hash; want all, and few", ours, theirs)
	}
}

func TestOrderedKeysAscend(t *testing.T) {
	_, store := loaded(t, "insertorder=ordered")
	if got := store.sorted[998:]; !slices.Equal(got, []string{"00000000000003e6", "00000000000003e7"}) {
		t.Errorf("the last keys are %q", got)
	}
}
