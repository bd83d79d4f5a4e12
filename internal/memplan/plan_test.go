package memplan

import "testing"

func budgets(yield func(int64) bool) {
	for budget := int64(1 << 20); budget <= 1<<40 && yield(budget); budget += budget / 8 {
	}
}

// Heap is left out of the sums for writing: the arena takes it from the cache, and
// resident memory may exceed the budget by more than it.
func TestSharesInUseTogetherFitTheBudget(t *testing.T) {
	for budget := range budgets {
		hottest, merge := 2*HottestBlocks.Of(budget), MergeCursors.Of(budget)
		memtables := int64(MemtablesStop * float64(budget))
		feed := IngestChunks*IngestChunk.Of(budget) + IngestValue.Of(budget)
		for activity, sum := range map[string]int64{
			"writing while merging":   memtables + Batch.Of(budget) + merge + hottest,
			"ingesting while merging": 2*SortBuffer.Of(budget) + feed + merge + hottest,
			"scanning a huge store":   Summaries.Of(budget) + ScanCursors.Of(budget) + hottest + Heap(budget),
			"scanning while merging":  Summaries.Of(budget) + ScanCursors.Of(budget) + merge + hottest,
			"a cache full of indexes": IndexPages.Of(budget) + ResidentRuns.Of(budget) + NeverLent.Of(budget) + hottest,
		} {
			if sum > budget {
				t.Errorf("%s takes %d of %d bytes", activity, sum, budget)
			}
		}
	}
}

func TestPartsFitTheirShares(t *testing.T) {
	for budget := range budgets {
		for name, sizes := range map[string]struct{ part, whole int64 }{
			"two memtables, before a pool is slowed": {2 * Memtable.Of(budget), int64(MemtablesSlow * float64(budget))},
			"held pages, among the summaries":        {HeldPages.Of(budget), Summaries.Of(budget)},
			"a batch in a memtable":                  {Batch.Of(budget), Memtable.Of(budget)},
			"a merge's reads, doubled by the heap":   {2 * MergeBuffers.Of(budget), MergeCursors.Of(budget)},
			"a scan's reads, ahead too, doubled":     {4 * ScanBuffers.Of(budget), ScanCursors.Of(budget)},
		} {
			if sizes.part > sizes.whole {
				t.Errorf("budget %d: %s: %d bytes do not fit in %d", budget, name, sizes.part, sizes.whole)
			}
		}
	}
}
