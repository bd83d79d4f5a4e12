package tree

import (
	"slices"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/db/internal/memtable"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
	"github.com/sluice/sluice/wal"
)

// Edit is one atomic change to the tree. The types in this file are all that there are.
type Edit interface {
	// change alters a copy of the manifest.
	change(t *Tree, m *manifest.Manifest)
	// added returns the edit's new tables. The tree owns them from the call that takes the edit.
	added() []*Table
}

// Flush replaces the oldest memtable with tables.
type Flush struct {
	Memtable *memtable.Memtable
	Tables   []*Table
	EndsLog  bool // the memtable was recovered, so an earlier Open's log is no longer needed
}

func (e Flush) added() []*Table { return e.Tables }

func (e Flush) change(t *Tree, m *manifest.Manifest) {
	m.FlushedSeq = e.Memtable.Last()
	if e.EndsLog {
		m.Logs = nil
	}
	m.Levels = append(m.Levels, described(e.Tables))
	for f := range e.Memtable.Deletes().All() {
		m.Deletes = m.Deletes.With(f)
	}
	t.reshape(m, t.runningBeside(nil), len(m.Levels)-1, e.Tables)
}

// Merge replaces a merge's inputs with its output. If Rest is not nil that is only a step, and
// replaces what lies before Rest's span. The merge's claim then shrinks to Rest, and otherwise ends.
type Merge struct {
	Of     *RunningMerge
	Tables []*Table

	Rest         *compaction.Plan
	TrimmedBytes map[uint64]int64 // by number, of each input that Rest begins within: its file's bytes before there
}

func (e Merge) added() []*Table { return e.Tables }

func (e Merge) change(t *Tree, m *manifest.Manifest) {
	plan, running := e.Of.Plan, t.runningBeside(e.Of)
	spent := map[uint64]bool{}
	for _, table := range slices.Concat(plan.Inputs...) {
		spent[table.Num] = e.Rest == nil || !table.Span.Overlaps(e.Rest.Span)
	}
	for level := plan.Low; level <= plan.High; level++ {
		m.Levels[level] = slices.DeleteFunc(m.Levels[level], func(table *manifest.Table) bool { return spent[table.Num] })
		for i, table := range m.Levels[level] {
			if bytes, cut := e.TrimmedBytes[table.Num]; cut {
				m.Levels[level][i] = table.Trim(e.Rest.Span.Start, bytes)
			}
		}
	}
	m.Levels[plan.Low] = compaction.Insert(m.Levels[plan.Low], spanOf, described(e.Tables)...)
	if e.Rest != nil {
		running = append(running, e.Rest)
	}
	t.reshape(m, running, 0, e.Tables)
}

// Ingest adds a commit that was written straight to tables, and reveals it. Its writes
// are numbered from 1 to Count, and follow Base in the store's order. There must be no memtable.
type Ingest struct {
	Runs    [][]*Table // oldest first
	Deletes rangedel.Set
	Count   uint64
	Base    keys.Seq
}

func (e Ingest) added() []*Table { return slices.Concat(e.Runs...) }

func (e Ingest) change(t *Tree, m *manifest.Manifest) {
	m.FlushedSeq = e.Base + e.Count
	for _, run := range e.Runs {
		for _, table := range run {
			table.SeqBase = e.Base
		}
		m.Levels = append(m.Levels, described(run))
	}
	for f := range e.Deletes.All() {
		m.Deletes = m.Deletes.With(rangedel.Fragment{Span: f.Span, Seq: e.Base + f.Seq})
	}
	t.reshape(m, t.runningBeside(nil), 0, e.added())
}

// Written returns the spans that e writes to.
func (e Ingest) Written() rangedel.Set {
	var written rangedel.Set
	for _, table := range e.added() {
		written = written.With(rangedel.Fragment{Span: table.Span})
	}
	for f := range e.Deletes.All() {
		written = written.With(f)
	}
	return written
}

// DropDeleted removes the tables that deleted ranges cover, once no snapshot holds them.
type DropDeleted struct{ noTables }

func (DropDeleted) change(t *Tree, m *manifest.Manifest) { t.reshape(m, t.runningBeside(nil), 0, nil) }

// SetLog replaces the list of files that recovery will read.
type SetLog struct {
	noTables
	Files []wal.File
}

func (e SetLog) change(t *Tree, m *manifest.Manifest) {
	m.LogVolume, m.Logs = t.Volumes.Log.ID, e.Files
}

// AddBook saves a code book, before any value is compressed with it.
type AddBook struct {
	noTables
	Book []byte
}

func (e AddBook) change(_ *Tree, m *manifest.Manifest) { m.Books = append(m.Books, e.Book) }

// ReserveAppends saves a limit for the numbers of appended keys, before any below it is used.
type ReserveAppends struct {
	noTables
	Limit uint64
}

func (e ReserveAppends) change(_ *Tree, m *manifest.Manifest) { m.AppendLimit = e.Limit }

// Stamp saves only what every edit saves: the volumes' state and the marks of expiry.
type Stamp struct{ noTables }

func (Stamp) change(*Tree, *manifest.Manifest) {}

type noTables struct{}

func (noTables) added() []*Table { return nil }

func described(tables []*Table) (list []*manifest.Table) {
	for _, t := range tables {
		list = append(list, t.Table)
	}
	return list
}
