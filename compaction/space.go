package compaction

const (
	// A table is about this part of the store, so that tables stay few, and those that a merge has half read hold little space.
	tableShare    = 256
	maxTableBytes = 256 << 20
)

// TableBytes returns the size at which tables are cut, in a store of so many bytes. It is at least minBytes, up to a limit.
func TableBytes(storeBytes, minBytes int64) int64 {
	return min(max(storeBytes/tableShare, minBytes), maxTableBytes)
}

// MergeRoom returns the free space in which any slice can be merged whole.
func (t *Tree) MergeRoom() (room int64) {
	for _, s := range t.sums().slices {
		room = max(room, t.roomFor(s.bytes, s.largestTables))
	}
	return room
}

// roomFor returns the most that a merge adds to the space in use. If it takes steps, that
// is one step's output, and the input tables that cannot go yet: at most one of each run.
func (t *Tree) roomFor(outputBytes, largestTables int64) int64 {
	if t.MinStepBytes == 0 {
		return outputBytes
	}
	return min(outputBytes, t.MinStepBytes+largestTables)
}

func (t *Tree) roomForPlan(p *Plan) int64 { return t.roomFor(p.Bytes-p.garbage(), p.largestTables) }

func (t *Tree) fits(p *Plan) bool {
	if t.TooLarge > 0 && p.Bytes >= t.TooLarge {
		return false
	}
	free := t.FreeBytes
	for _, other := range t.Running {
		free -= t.roomForPlan(other)
	}
	return t.roomForPlan(p) <= max(free, 0)
}
