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
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
	"github.com/sluice/sluice/ratelimit"
)

// shortageRetry is how often a save is tried while space or descriptors are short.
const shortageRetry = 250 * time.Millisecond

type editor struct {
	turn     chan struct{} // held for the whole of an edit
	manifest atomic.Pointer[manifest.Manifest]
	failure  atomic.Pointer[error]
}

// Edit is one atomic change to the tree.
type Edit struct {
	// Change alters a copy of the manifest. No other edit runs until this one ends.
	Change func(m *manifest.Manifest)
	// Added holds the tables that Change adds. The tree owns them from the call on.
	Added []*Table
	// Saved, if set, runs once the change is durable, before readers see it.
	Saved func()
	// Flushed means that the tables replace the oldest memtable.
	Flushed bool
	// Reveal, if not 0, becomes the last visible write in the same step.
	Reveal keys.Seq
}

// Manifest returns the manifest last saved.
func (t *Tree) Manifest() *manifest.Manifest { return t.manifest.Load() }

// Failure returns why a save has failed, if one has.
func (t *Tree) Failure() error {
	if err := t.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Apply saves an edit and publishes it. Once a save has failed, the disk may hold
// either manifest: every later edit fails, and no table that either names is removed.
// Closing, or the end of ctx, stops only the wait for a shortage to pass.
func (t *Tree) Apply(ctx context.Context, e Edit) error {
	t.turn <- struct{}{}
	defer func() { <-t.turn }()
	m := t.Manifest().Clone()
	if t.Failure() == nil {
		e.Change(m)
		t.Volumes.Stamp(m)
		m.Expired = t.Clock.Seen()
		for _, table := range e.Added {
			table.live.Store(true)
		}
		if err := t.save(ctx, m); err != nil {
			t.failure.Store(new(fmt.Errorf("saving the manifest: %w", err)))
		}
	}
	if err := t.Failure(); err != nil {
		t.Discard(e.Added...)
		return err
	}
	t.manifest.Store(m)
	if e.Saved != nil {
		e.Saved()
	}
	t.install(m, e)
	return nil
}

func (t *Tree) save(ctx context.Context, m *manifest.Manifest) error {
	// A save that was abandoned could land after a later one.
	steady := ratelimit.WithClass(context.WithoutCancel(ctx), ratelimit.Flush)
	for attempt := 0; ; attempt++ {
		err := t.Volumes.Save(steady, m)
		if err == nil || !t.Volumes.Shortage(steady, err) || attempt > 0 && (t.Closed() || alarm.Sleep(ctx, shortageRetry) != nil) {
			return err
		}
	}
}

func (t *Tree) install(m *manifest.Manifest, e Edit) {
	t.mu.RLock()
	old := t.state
	old.Ref()
	t.mu.RUnlock()
	defer old.Release() // outside the lock, since it may free a memtable
	known := slices.AppendSeq(slices.Clone(e.Added), maps.Values(old.ByNum))
	v := t.newVersion(m, known)
	for _, table := range known {
		if v.ByNum[table.Num] == nil {
			table.live.Store(false)
			if old.ByNum[table.Num] == nil {
				t.Discard(table)
			}
		}
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	mems := t.state.Mems
	if e.Flushed {
		mems = mems[:len(mems)-1]
	}
	t.publish(mems, slices.Concat(t.state.Deletes[:len(mems)], rangedel.Stack{m.Deletes}), v)
	if e.Reveal != 0 {
		t.visible.Store(e.Reveal)
	}
}
