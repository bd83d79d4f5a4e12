package tree

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/internal/alarm"
	"github.com/sluice/sluice/internal/rangedel"
	"github.com/sluice/sluice/ratelimit"
)

// shortageRetry is how often a save is tried while space or descriptors are short.
const shortageRetry = 250 * time.Millisecond

type editor struct {
	editing  alarm.Lock // held from the start of an edit until it is published
	manifest atomic.Pointer[manifest.Manifest]
	failure  atomic.Pointer[error]
	shortage atomic.Pointer[error]

	bytesUntilRefence int64 // under editing
}

// Manifest returns the manifest last saved.
func (t *Tree) Manifest() *manifest.Manifest { return t.manifest.Load() }

// Failure returns why a save has failed, if one has.
func (t *Tree) Failure() error { return errorIn(&t.failure) }

// Shortage returns what a save is waiting for, if one is: space, or a file descriptor.
func (t *Tree) Shortage() error { return errorIn(&t.shortage) }

func errorIn(p *atomic.Pointer[error]) error {
	if err := p.Load(); err != nil {
		return *err
	}
	return nil
}

// Apply is Save and then Publish.
func (t *Tree) Apply(ctx context.Context, e Edit) error {
	saved, err := t.Save(ctx, e)
	if err == nil {
		saved.Publish()
	}
	return err
}

// SavedEdit is an edit that is durable, and that readers do not see yet.
type SavedEdit struct {
	tree     *Tree
	edit     Edit
	manifest *manifest.Manifest
}

// Save makes an edit durable. No other edit begins until the caller has published it.
//
// Once a save has failed, the disk may hold either manifest: every later edit fails, and no table that
// either names is removed. Closing, or the end of ctx, stops only the wait for a shortage to pass.
func (t *Tree) Save(ctx context.Context, e Edit) (*SavedEdit, error) {
	t.editing.Lock()
	m := t.Manifest().Clone()
	if t.Failure() == nil {
		e.change(t, m)
		t.Volumes.Stamp(m)
		m.Expired = t.Clock.Seen()
		for _, table := range e.added() {
			table.live.Store(true)
		}
		if err := t.write(ctx, m); err != nil {
			t.failure.Store(new(fmt.Errorf("saving the manifest: %w", err)))
		}
	}
	if err := t.Failure(); err != nil {
		t.Discard(e.added()...)
		t.editing.Unlock()
		return nil, err
	}
	t.manifest.Store(m)
	return &SavedEdit{t, e, m}, nil
}

func (t *Tree) write(ctx context.Context, m *manifest.Manifest) error {
	defer t.shortage.Store(nil)
	// A save that was abandoned could land after a later one.
	// It is small, and writers may be waiting for it or for the next, so it does not queue behind flushes.
	steady := ratelimit.WithClass(context.WithoutCancel(ctx), ratelimit.Foreground)
	for attempt := 1; ; attempt++ {
		err := t.Volumes.Save(steady, m)
		if err == nil || !t.Volumes.Shortage(steady, err) {
			return err
		}
		if attempt == 1 {
			continue // the ballast's space may do
		}
		t.shortage.Store(new(fmt.Errorf("saving the manifest: %w", err)))
		if t.Closed() || alarm.Sleep(ctx, shortageRetry) != nil {
			return err
		}
	}
}

// Publish shows the edit to readers.
func (s *SavedEdit) Publish() {
	t := s.tree
	defer t.editing.Unlock()
	t.mu.RLock()
	old := t.state
	old.Ref()
	t.mu.RUnlock()
	defer old.Release() // outside the lock, since it may free a memtable
	version := t.nextVersion(old.Version, s.manifest, s.edit.added())

	t.mu.Lock()
	defer t.mu.Unlock()
	mems := t.state.Mems
	switch e := s.edit.(type) {
	case Flush:
		mems = mems[:len(mems)-1]
	case Merge:
		t.advanceMerge(e.Of, e.Rest, version)
	case Ingest:
		defer t.visible.Store(e.Base + e.Count) // once the state holds it
	}
	t.publish(mems, slices.Concat(t.state.Deletes[:len(mems)], rangedel.Stack{s.manifest.Deletes}), version)
	t.NoteUse()
}

// nextVersion returns the tables of m, and marks for removal the old and added ones that m does not name.
func (t *Tree) nextVersion(old *Version, m *manifest.Manifest, added []*Table) *Version {
	known := slices.AppendSeq(slices.Clone(added), maps.Values(old.ByNum))
	version := t.newVersion(m, known)
	for _, table := range known {
		if version.ByNum[table.Num] != nil {
			continue
		}
		table.live.Store(false)
		if old.ByNum[table.Num] == nil { // a deleted range covered it before any reader had it
			t.Discard(table)
		}
	}
	return version
}
