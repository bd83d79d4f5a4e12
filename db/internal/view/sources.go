package view

import (
	"context"
	"slices"

	"github.com/sluice/sluice/db/internal/memtable"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/memplan"
	"github.com/sluice/sluice/sstable"
)

const (
	// Runs under this part of the tree are kept in memory, newest first, while memplan.ResidentRuns lasts.
	residentTreeShare = 8
	// readAheadShare: a run with less of the entries than this is read too slowly to need it.
	readAheadShare = 8
	// getsPerScan is about how many Gets take as long as a short scan.
	getsPerScan = 16
	// skipsPerRead is how many dead entries cost a reader about what a device operation does.
	skipsPerRead = 512
)

// sources merges the cursors of a view: the memtables', the runs', then the transaction's.
type sources struct {
	keys.Merger
	state   *tree.State
	mems    []memtable.Cursor
	runs    []tree.RunCursor
	kept    []tree.Run // those that prefix filters have not ruled out
	txn     txnCursor
	all     []keys.Cursor
	skipped int
	turn    tree.ReaderTurn
	charged int64 // to the arena

	passedInTables int // entries, in the walker's last move
}

// open readies a cursor for each part of v's state. In a transaction, s.txn must be set.
func (s *sources) open(ctx context.Context, v *View, bounds keys.Span, limit int) {
	s.state = v.state
	s.mems = slices.Grow(s.mems[:0], len(v.state.Mems))[:len(v.state.Mems)]
	runs, entries := v.state.Runs, v.state.Entries
	var filtered bool
	if s.kept, filtered = v.filterRuns(ctx, s.kept[:0], bounds); filtered {
		runs, entries = s.kept, 0
		for _, run := range runs {
			entries += run.Entries
		}
	}
	s.runs = slices.Grow(s.runs[:0], len(runs))[:len(runs)]
	s.all = s.all[:0]
	for i, mem := range v.state.Mems {
		s.mems[i].Reset(mem, v.Seq)
		s.all = append(s.all, &s.mems[i])
	}
	room := memplan.ResidentRuns.Of(v.Tree.Env.Arena.Limit())
	for i := range s.runs {
		run, plan := &runs[i], v.plan(runs[i:], entries, bounds, limit)
		plan.Resident = !filtered && run.Bytes*residentTreeShare < v.state.Bytes && run.Bytes <= room
		if plan.Resident {
			room -= run.Bytes
		}
		s.runs[i].Reset(ctx, run, plan)
		s.all = append(s.all, &s.runs[i])
	}
	if v.Txn != nil {
		s.all = append(s.all, &s.txn)
	}
	s.Reset(s.all)
}

// plan is for the first of runs. It expects of it its share of all the entries, and a margin, since a second
// read costs more than a longer one.
func (v *View) plan(runs []tree.Run, entries int64, bounds keys.Span, limit int) sstable.Plan {
	share := float64(runs[0].Entries) / float64(entries)
	plan := sstable.Plan{
		Bounds:    bounds,
		ReadBytes: v.readBytes(),
		Extra:     len(runs) > 1,
		ReadAhead: share*readAheadShare >= 1,
	}
	if limit > 0 {
		const margin = 1.5
		plan.Entries = int(float64(min(limit, 1<<30))*min(1, share*margin)) + 1
	}
	return plan
}

// charge counts the buffers of a scan that has turned out long against the memory. Short ones would only churn the cache.
func (s *sources) charge(v *View) {
	arena := v.Tree.Env.Arena
	left := max(memplan.ScanCursors.Of(arena.Limit())-v.Counters.chargedBytes.Load(), 0)
	s.charged = sstable.Plan{ReadBytes: v.readBytes()}.MemoryFor(len(s.runs), left)
	v.Counters.chargedBytes.Add(s.charged)
	arena.Reserve(s.charged)
}

func (v *View) readBytes() int {
	return sstable.ReadBytesFor(len(v.state.Runs), memplan.ScanBuffers.Of(v.Tree.Env.Arena.Limit()))
}

// seek reads from all runs at once, where it must read.
func (s *sources) seek(key []byte, dir keys.Direction) *keys.Entry {
	for i := range s.runs {
		s.runs[i].Restart()
		if i < len(s.runs)-1 { // the last is sought first, and waits for its own read
			s.runs[i].Prepare(key, dir)
		}
	}
	return s.Seek(key, dir)
}

// run returns the cursor of the current entry, if that is a run's.
func (s *sources) run() *tree.RunCursor {
	if i := s.Source() - len(s.mems); i >= 0 && i < len(s.runs) {
		return &s.runs[i]
	}
	return nil
}

// Step moves past the current entry.
func (s *sources) Step() *keys.Entry {
	if s.run() != nil {
		s.passedInTables++
	}
	return s.Merger.Step()
}

// skip steps over a dead entry. It charges where the entry lies, so that what
// readers keep stepping over gets flushed and merged away.
func (s *sources) skip() *keys.Entry {
	// The count carries over from scan to scan, so that short ones pay too.
	s.skipped++
	if s.skipped%skipsPerRead == 0 {
		if run := s.run(); run != nil {
			run.Table().ExtraReads.Add(1)
		} else if s.Source() < len(s.mems) {
			s.state.Mems[s.Source()].Skipped.Add(skipsPerRead)
		}
	}
	return s.Step()
}

// closeCursors lets go of the state, and returns the memory that s keeps for its next use.
func (s *sources) closeCursors() (keptBytes int) {
	for i := range s.runs {
		s.runs[i].Close()
		keptBytes += s.runs[i].Bytes()
	}
	for i := range s.mems {
		s.mems[i].Reset(nil, 0)
		keptBytes += s.mems[i].Bytes()
	}
	clear(s.kept)
	s.state = nil
	return keptBytes
}

// close is closeCursors at the end of a scan.
func (s *sources) close(v *View) (keptBytes int) {
	s.turn.Spend(v.Tree, getsPerScan)
	if s.charged > 0 {
		v.Tree.Env.Arena.Reserve(-s.charged)
		v.Counters.chargedBytes.Add(-s.charged)
		s.charged = 0
	}
	s.txn = txnCursor{}
	return s.closeCursors()
}
