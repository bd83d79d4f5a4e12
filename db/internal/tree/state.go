package tree

import (
	"bytes"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/db/internal/memtable"
	"github.com/sluice/sluice/db/internal/volume"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
	"github.com/sluice/sluice/sstable"
)

// State is the memtables and tables of one moment.
type State struct {
	Mems    []*memtable.Memtable // newest first
	Deletes rangedel.Stack       // the visible ones of each memtable, then the manifest's
	*Version

	tree *Tree
	refs atomic.Int32
}

// Ref takes one more reference on a state that the caller holds.
func (s *State) Ref() { s.refs.Add(1) }

// Release drops a reference.
func (s *State) Release() {
	if s.refs.Add(-1) > 0 {
		return
	}
	for _, m := range s.Mems {
		m.Unref()
	}
	s.tree.Drop(s.Version)
	s.tree.Unhold()
}

// expiring reports whether any value has a deadline.
func (s *State) expiring() bool {
	return s.tablesExpire || slices.ContainsFunc(s.Mems, (*memtable.Memtable).Expiring)
}

// Tables returns the current tables, for long work that should pin no memtable.
// The caller must Drop them, and must be the store's own work or have a Hold.
func (t *Tree) Tables() (*Version, error) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if t.state == nil {
		return nil, ErrClosed
	}
	t.state.Version.refs.Add(1)
	return t.state.Version, nil
}

// Drop releases a version.
func (t *Tree) Drop(v *Version) {
	if v.refs.Add(-1) > 0 {
		return
	}
	for _, table := range v.ByNum {
		if table.refs.Add(-1) == 0 {
			t.Discard(table)
		}
	}
}

// Version is the tables of one manifest.
type Version struct {
	Manifest *manifest.Manifest
	Runs     []Run // the levels that are not empty, newest first
	ByNum    map[uint64]*Table
	Bytes    int64
	Entries  int64

	HasPrefixFilters bool

	tablesExpire   bool
	tablesHaveAdds bool
	refs           atomic.Int32
}

// Run is tables in key order that share no key.
type Run struct {
	Tables  []*Table
	Level   int
	Bytes   int64
	Entries int64
}

// Table is a table that can be read.
type Table struct {
	*manifest.Table
	*sstable.Reader
	File *volume.TableFile
	*fileUse
}

// fileUse is shared by a table and its trimmed successors, which read one file.
type fileUse struct {
	refs atomic.Int32
	live atomic.Bool // the manifest on disk may name it
}

// NewTable returns a table that no version holds yet, and that has no Reader.
func NewTable(described *manifest.Table, file *volume.TableFile) *Table {
	return &Table{Table: described, File: file, fileUse: new(fileUse)}
}

// newVersion finds m's tables among known.
func (t *Tree) newVersion(m *manifest.Manifest, known []*Table) *Version {
	byNum := make(map[uint64]*Table, len(known))
	for _, table := range known {
		byNum[table.Num] = table
	}
	v := &Version{Manifest: m, ByNum: make(map[uint64]*Table, len(known))}
	for level := len(m.Levels) - 1; level >= 0; level-- {
		run := Run{Level: level}
		for _, mt := range m.Levels[level] {
			table := byNum[mt.Num]
			if table.Table != mt { // it has been trimmed
				table = &Table{Table: mt, Reader: table.Reader, File: table.File, fileUse: table.fileUse}
			}
			table.refs.Add(1)
			table.live.Store(true)
			v.ByNum[mt.Num], v.tablesExpire = table, v.tablesExpire || mt.Expiring()
			v.HasPrefixFilters = v.HasPrefixFilters || !mt.Prefixes.IsZero()
			v.tablesHaveAdds = v.tablesHaveAdds || mt.Adds > 0
			run.Tables, run.Bytes, run.Entries = append(run.Tables, table), run.Bytes+mt.Bytes, run.Entries+mt.Entries
		}
		if len(run.Tables) > 0 {
			v.Runs, v.Bytes, v.Entries = append(v.Runs, run), v.Bytes+run.Bytes, v.Entries+run.Entries
		}
	}
	t.Env.Blocks.PlanFilters(v.readers())
	return v
}

// readers returns those of each run's tables.
func (v *Version) readers() [][]*sstable.Reader {
	runs := make([][]*sstable.Reader, len(v.Runs))
	for i, run := range v.Runs {
		for _, table := range run.Tables {
			runs[i] = append(runs[i], table.Reader)
		}
	}
	return runs
}

// Search returns the index of the first table that ends after key.
func (r *Run) Search(key []byte) int {
	return sort.Search(len(r.Tables), func(i int) bool { return keys.Before(key, r.Tables[i].Span.End) })
}

// Holding returns the table whose span holds key, or nil.
func (r *Run) Holding(key []byte) *Table {
	if i := r.Search(key); i < len(r.Tables) && bytes.Compare(r.Tables[i].Span.Start, key) <= 0 {
		return r.Tables[i]
	}
	return nil
}

// Overlapping returns the tables that overlap span.
func (r *Run) Overlapping(span keys.Span) []*Table {
	from, to := keys.Overlapping(r.Tables, func(t *Table) keys.Span { return t.Span }, span)
	return r.Tables[from:to]
}
