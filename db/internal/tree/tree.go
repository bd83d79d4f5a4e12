package tree

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/cache"
	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/db/internal/memtable"
	"github.com/sluice/sluice/db/internal/volume"
	"github.com/sluice/sluice/internal/alarm"
	"github.com/sluice/sluice/internal/expiry"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
	"github.com/sluice/sluice/sstable"
)

// ErrClosed means that the store, or a handle on it, has been closed.
var ErrClosed = volume.ErrClosed

// Tree is safe for concurrent use.
type Tree struct {
	Env     *Env
	Records *cache.Records
	Volumes *volume.Set
	Clock   *expiry.Clock // set by whoever opens the store, once the log is replayed

	mu      sync.RWMutex
	state   *State // nil once closed
	merges  []*RunningMerge
	visible atomic.Uint64
	leases  atomic.Pointer[leases] // on state; nil until a reader wants one

	stamping sync.Mutex // held from when Adds are given their time until their memtable holds them

	closed  atomic.Bool
	holds   atomic.Int64
	release func()

	snapshots
	editor
	trash
	idleness
	processors
}

// New returns the tree that m describes. It calls release once it is closed and
// nothing uses env any more.
func New(env *Env, volumes *volume.Set, m *manifest.Manifest, release func()) *Tree {
	t := &Tree{Env: env, Records: cache.NewRecords(env.Cache), Volumes: volumes, release: release}
	t.editing, t.emptying = alarm.NewLock(), alarm.NewLock()
	t.discarded, t.used = alarm.NewBell(), alarm.NewBell()
	t.manifest.Store(m)
	t.visible.Store(m.FlushedSeq)
	t.Records.Advance(m.FlushedSeq)
	var tables []*Table
	for _, mt := range m.Tables() {
		table := NewTable(mt, volumes.TableFile(volumes.ByID(mt.Volume), mt.Num))
		table.Reader = sstable.NewReader(env.Blocks, mt.FileMeta(), table.File)
		tables = append(tables, table)
	}
	t.publish(nil, rangedel.Stack{m.Deletes}, t.newVersion(m, tables))
	return t
}

// Acquire returns the current state, which the caller must release, and the present moment.
func (t *Tree) Acquire() (*State, Moment, error) {
	t.NoteUse()
	t.mu.RLock()
	defer t.mu.RUnlock()
	if t.state == nil || t.closed.Load() {
		return nil, Moment{}, ErrClosed
	}
	t.state.Ref()
	return t.state, t.momentIn(t.state), nil
}

// momentIn returns the present moment, given the current state. Its Now is 0 if nothing
// expires, since the clock costs a cached Get a fifth of its time.
func (t *Tree) momentIn(s *State) Moment {
	if seq := t.visible.Load(); !s.expiring() { // a write is in its memtable before it is visible
		return Moment{Seq: seq, Deletes: s.Deletes}
	}
	return t.presentIn(s)
}

// present returns the last visible write, and a time at which it was the last. With a later
// time, a key that was renewed meanwhile would seem to have expired. It requires t.mu.
func (t *Tree) present() Moment { return t.presentIn(t.state) }

func (t *Tree) presentIn(s *State) Moment {
	for {
		seq := t.visible.Load()
		if horizon := t.Clock.Horizon(); t.visible.Load() == seq {
			return Moment{seq, s.Deletes, horizon}
		}
	}
}

// Visible returns the last write that readers see.
func (t *Tree) Visible() keys.Seq { return t.visible.Load() }

// Reveal lets readers see the writes up to seq, none of which deletes a range.
func (t *Tree) Reveal(seq keys.Seq) { t.visible.Store(seq) }

// RevealDeletes is Reveal for writes that made deletes the ranges deleted in mem.
func (t *Tree) RevealDeletes(seq keys.Seq, mem *memtable.Memtable, deletes rangedel.Set) {
	t.mu.Lock()
	defer t.mu.Unlock()
	stack := slices.Clone(t.state.Deletes)
	stack[slices.Index(t.state.Mems, mem)] = deletes
	t.publish(t.state.Mems, stack, t.state.Version)
	t.visible.Store(seq)
}

// AddMemtable makes mem the newest memtable.
func (t *Tree) AddMemtable(mem *memtable.Memtable) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.state
	t.publish(slices.Concat([]*memtable.Memtable{mem}, s.Mems), slices.Concat(rangedel.Stack{{}}, s.Deletes), s.Version)
	t.NoteUse()
}

// publish replaces the state. It requires t.mu.
func (t *Tree) publish(mems []*memtable.Memtable, deletes rangedel.Stack, v *Version) {
	t.endLeases()
	t.Volumes.SetTableBytes(v.Bytes)
	s := &State{Mems: mems, Deletes: deletes, Version: v, tree: t}
	s.refs.Store(1)
	t.holds.Add(1)
	v.refs.Add(1)
	for _, m := range mems {
		m.Ref()
	}
	old := t.state
	t.state = s
	if old != nil {
		if old.Version != v {
			t.settleAnchors()
		}
		old.Release()
	}
}

// Hold keeps Env usable until Unhold, for a user's call that holds no State.
func (t *Tree) Hold() error {
	s, _, err := t.Acquire()
	if err == nil {
		t.holds.Add(1)
		s.Release()
	}
	return err
}

// Unhold ends a Hold.
func (t *Tree) Unhold() {
	if t.holds.Add(-1) == 0 {
		t.release()
	}
}

// RefuseReaders makes Acquire fail, as the first step of closing.
func (t *Tree) RefuseReaders() { t.closed.Store(true) }

// Closed reports whether closing has begun.
func (t *Tree) Closed() bool { return t.closed.Load() }

// Close drops the state and closes the volumes. The store's own work must have ended.
func (t *Tree) Close() error {
	t.RefuseReaders()
	t.closeTrash()
	err := t.Volumes.Close()
	t.Env.Blocks.PlanFilters(nil)
	t.mu.Lock()
	t.endLeases()
	s := t.state
	t.state = nil
	t.mu.Unlock()
	s.Release()
	return err
}
