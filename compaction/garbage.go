package compaction

const (
	// MaxGarbage bounds overwritten and deleted data, as a multiple of live data.
	// Writes already in memtables when it is reached come on top.
	MaxGarbage = 1.0
	// From urgentGarbage, merges stop waiting for spare bandwidth.
	urgentGarbage = 0.35
	// What ingests are writing may all be overwrites, and counts as such, up to this much.
	// Alone it is too little to start a merge or slow a writer.
	maxIncomingGarbage = 0.3
)

// Garbage estimates the bytes that merging everything would free.
func (t *Tree) Garbage() int64 {
	s := t.sums()
	return min(s.bytes, s.shadows+s.dead)
}

// Overwritten returns the overwritten and deleted data, as a multiple of the live data, less what running
// merges have dropped so far. Expiry and range deletes add none, since they take no space.
func (t *Tree) Overwritten() float64 {
	total, shadows := t.sums().bytes, t.sums().shadows
	for _, p := range t.Running {
		if p.Bottom {
			dropped := int64(p.Done * float64(p.shadows))
			total, shadows = total-dropped, shadows-dropped
		}
	}
	return t.ratio(shadows, total)
}

// Dead returns what rewriting each table alone would free, as a multiple of the live data.
func (t *Tree) Dead() float64 {
	s := t.sums()
	return float64(s.dead) / float64(max(s.bytes-s.dead, t.GarbageFloor, 1))
}

func (t *Tree) garbageIsUrgent() bool {
	return t.Full || t.ratio(t.Garbage(), t.sums().bytes) >= urgentGarbage
}

func (t *Tree) ratio(garbage, total int64) float64 {
	live := float64(max(total-garbage, t.GarbageFloor, 1))
	return float64(min(garbage, total))/live + min(float64(t.IncomingBytes)/live, maxIncomingGarbage)
}
