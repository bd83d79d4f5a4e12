package pressure

import (
	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/internal/memplan"
)

// This file is what the policy and the picker tell each other.

// filterBytesPerKey is the most that a filter takes.
const filterBytesPerKey = 3

// TreeOf sums up the picker's description of the tables, which have so many bytes.
func TreeOf(t *compaction.Tree, bytes int64) Tree {
	return Tree{
		Runs: t.Runs(), IncomingRuns: t.IncomingRuns, Overwritten: t.Overwritten(), Dead: t.Dead(), FilterFill: t.FilterFill(),
		Bytes: bytes, MergeRoomBytes: t.MergeRoom(),
	}
}

// Steer tells the picker what the policy has decided.
func (l *Limits) Steer(t *compaction.Tree) {
	t.FreeBytes, t.ShortForMerges = l.MergeBytes, l.ShortForMerges
	t.SpareBandwidth, t.SideBySide = l.SpareBandwidth, l.SideBySide
	t.ScanLoad, t.WantedRuns = l.ScanLoad, l.WantedRuns
}

// FilteredBytes returns the size at which a store with entries like these would fill the memory for filters.
func FilteredBytes(storeBytes, entries, memoryBytes int64) int64 {
	entryBytes := float64(storeBytes) / float64(max(entries, 1))
	return int64(float64(memplan.Filters.Of(memoryBytes)) / filterBytesPerKey * entryBytes)
}
