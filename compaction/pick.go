package compaction

const minNeighbours, maxNeighbours = 8, 256

// Pick returns the most useful merge that can start now, or nil.
func Pick(t *Tree) *Plan {
	if len(t.Running) >= t.longMerges()+maxShort {
		return nil
	}
	if t.busy() {
		return t.pickForRuns()
	}
	pickNeighbours := func() *Plan { return PickNeighbours(t, minNeighbours) }
	order := []func() *Plan{t.pickForRuns, t.pickForFilters, t.pickForValue, pickNeighbours}
	if t.valueComesFirst() {
		order = []func() *Plan{t.pickForValue, t.pickForRuns, t.pickForFilters, pickNeighbours}
	}
	for _, pick := range order {
		if p := pick(); p != nil {
			return p
		}
	}
	return nil
}

func (t *Tree) longMerges() int { return max(t.SideBySide, 1) }

// busy reports whether only a short merge may start.
func (t *Tree) busy() bool { return len(t.Running) >= t.longMerges() }

// valueComesFirst reports whether the cheapest relief for runs would be a waste: with bandwidth
// to spare it would only be rewritten again soon after, and it frees little space.
func (t *Tree) valueComesFirst() bool {
	if t.Runs() > CrowdedRuns {
		return false
	}
	return t.SpareBandwidth || t.ShortForMerges
}

// PickNeighbours joins a row of at least minRow small tables, which ascending keys and small
// flushes leave behind. It is cheap, and keeps the manifest small, so it does not wait for spare bandwidth.
func PickNeighbours(t *Tree, minRow int) *Plan {
	for _, s := range t.sums().slices {
		for _, r := range s.runs {
			if p := t.joinRow(r, minRow); p != nil {
				return p
			}
		}
	}
	return nil
}

func (t *Tree) joinRow(r run, minRow int) *Plan {
	row := 0
	for i := 0; i <= len(r.tables); i++ {
		if i < len(r.tables) && r.tables[i].Bytes < t.SmallTableBytes && row < maxNeighbours {
			row++
			continue
		}
		if row >= minRow {
			if plans := t.plans(r.level, r.tables[i-row:i], anySize); len(plans) > 0 && t.fits(&plans[0]) {
				return &plans[0]
			}
		}
		row = 0
	}
	return nil
}
