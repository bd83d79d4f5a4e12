package compaction

import "github.com/sluice/sluice/internal/keys"

// Tree describes a store's tables and circumstances. Its tables must not change once a method has been called.
type Tree struct {
	Levels  [][]*Table // oldest first
	Fences  [][]byte
	Running []*Plan

	IncomingRuns  int   // that ingests are about to add
	IncomingBytes int64 // of those runs, and of any that are still being written

	FreeBytes      int64   // that a merge may fill
	TooLarge       int64   // if not 0, a merge of this size has not fitted, whatever its estimate
	Full           bool    // values are being refused for lack of space
	ShortForMerges bool    // and even the room for merges is running out
	SpareBandwidth bool    // writers are leaving the bandwidth idle
	ScanLoad       float64 // how much scans are paying for the runs, from 0 to 1
	WantedRuns     int     // if not 0, merges are urgent from so many runs, to save readers processor time
	SideBySide     int     // how many long merges may run at once, if more than one

	GarbageFloor    int64 // garbage up to this much is never urgent
	SmallTableBytes int64 // neighbours under this size are worth joining
	MinStepBytes    int64 // the least output that a merge installs at a time; 0 if it takes no steps
	FilteredBytes   int64 // the size of the tables whose filters would just fit in memory; 0 for no limit

	summary *summary
}

// Table describes a table.
type Table struct {
	Num     uint64
	Span    keys.Span
	Bytes   int64
	Trimmed bool // a merge has been broken off within it

	DeadBytes   int64 // freed by rewriting it
	ShadowBytes int64 // freed by merging it with all that lies below
	ExtraReads  int64 // operations that readers would have saved by a merge
}

// Slices returns the spans between fences.
func Slices(fences [][]byte) []keys.Span {
	spans := make([]keys.Span, len(fences)+1)
	for i, fence := range fences {
		spans[i].End, spans[i+1].Start = fence, fence
	}
	return spans
}

func (t *Tree) overlapping(level int, span keys.Span) []*Table {
	from, to := keys.Overlapping(t.Levels[level], func(t *Table) keys.Span { return t.Span }, span)
	return t.Levels[level][from:to]
}

// Runs counts the sorted runs.
func (t *Tree) Runs() (n int) {
	for _, level := range t.Levels {
		if len(level) > 0 {
			n++
		}
	}
	return n
}

// summary is the sums that several rules need, so that the tables are walked once.
type summary struct {
	bytes, shadows, dead, extraReads int64
	slices                           []slice
}

// slice is the tables between two fences.
type slice struct {
	keys.Span
	runs          []run // oldest first
	bytes         int64
	largestTables int64 // the bytes of the largest in each run
	unfinished    bool  // it has a trimmed table
}

// run is the tables that one level has in a slice.
type run struct {
	level  int
	tables []*Table
	bytes  int64
}

func (t *Tree) sums() *summary {
	if t.summary != nil {
		return t.summary
	}
	t.summary = new(summary)
	for _, span := range Slices(t.Fences) {
		s := slice{Span: span}
		for level := range t.Levels {
			if tables := t.overlapping(level, span); len(tables) > 0 {
				s.add(level, tables)
			}
		}
		t.summary.slices = append(t.summary.slices, s)
	}
	for _, level := range t.Levels {
		for _, table := range level {
			t.summary.bytes += table.Bytes
			t.summary.shadows += table.ShadowBytes
			t.summary.dead += table.DeadBytes
			t.summary.extraReads += table.ExtraReads
		}
	}
	return t.summary
}

func (s *slice) add(level int, tables []*Table) {
	var bytes, largest int64
	for _, table := range tables {
		bytes += table.Bytes
		largest = max(largest, table.Bytes)
		s.unfinished = s.unfinished || table.Trimmed
	}
	s.runs = append(s.runs, run{level, tables, bytes})
	s.bytes += bytes
	s.largestTables += largest
}
