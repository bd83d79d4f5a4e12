package compaction

import "github.com/sluice/sluice/internal/keys"

// Runs counts the sorted runs.
func (t *Tree) Runs() int { return t.depth(keys.Span{}) }

// Garbage estimates the bytes that merging everything would free.
func (t *Tree) Garbage() int64 {
	total, shadows, dead := t.sums()
	return min(total, shadows+dead)
}

// Debt says how near the tree is to its bounds: 0 while writers need not care,
// and 1 where they must wait. Expiry and range deletes add none, since they take no space.
func (t *Tree) Debt() float64 {
	total, shadows, _ := t.sums()
	for _, p := range t.Running { // so that debt falls evenly, and not as each merge ends
		if paid := int64(p.Done * float64(p.shadows)); p.Bottom {
			total, shadows = total-paid, shadows-paid
		}
	}
	byRuns := float64(t.Runs()-pacedRuns) / (MaxRuns - pacedRuns)
	byGarbage := (t.ratio(shadows, total) - pacedGarbage) / (slowestGarbage - pacedGarbage) * maxGarbageDebt
	return min(max(byRuns, min(byGarbage, maxGarbageDebt), 0), 1)
}

func (t *Tree) garbageRatio() float64 {
	total, shadows, dead := t.sums()
	return t.ratio(shadows+dead, total)
}

func (t *Tree) ratio(garbage, total int64) float64 {
	return float64(min(garbage, total)) / float64(max(total-garbage, t.GarbageFloor, 1))
}

func (t *Tree) sums() (total, shadows, dead int64) {
	for _, level := range t.Levels {
		for _, table := range level {
			total, shadows, dead = total+table.Bytes, shadows+table.ShadowBytes, dead+table.DeadBytes
		}
	}
	return total, shadows, dead
}
