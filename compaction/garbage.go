package compaction

import "github.com/sluice/sluice/internal/keys"

// Runs counts the sorted runs.
func (t *Tree) Runs() int { return t.depth(keys.Span{}) }

// Garbage estimates the bytes that merging everything would free.
func (t *Tree) Garbage() int64 {
	total, shadows, dead := t.sums()
	return min(total, shadows+dead)
}

// Overwritten returns the overwritten and deleted data, as a multiple of the live data, less what running
// merges have dropped so far. Expiry and range deletes add none, since they take no space.
func (t *Tree) Overwritten() float64 {
	total, shadows, _ := t.sums()
	for _, p := range t.Running {
		if p.Bottom {
			dropped := int64(p.Done * float64(p.shadows))
			total, shadows = total-dropped, shadows-dropped
		}
	}
	return t.ratio(shadows, total)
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
