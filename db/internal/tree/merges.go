package tree

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/internal/keys"
)

// RunningMerge is a claim on some tables: until it ends, no edit moves or drops them, or sinks others among them.
// Only its own Merge edits change Plan and Version, under Tree.mu.
type RunningMerge struct {
	Plan *compaction.Plan // what is left to do
	// Version holds only the tables that overlap the plan at or below its levels,
	// so that a long merge does not keep other merges' inputs on the disk.
	Version   *Version
	ReadBytes atomic.Int64 // of Plan's inputs
}

// TablesAndMerges is Tables, with the merges that are running on them and how far each has come.
func (t *Tree) TablesAndMerges() (*Version, []*compaction.Plan, error) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if t.state == nil {
		return nil, nil, ErrClosed
	}
	t.state.Version.refs.Add(1)
	return t.state.Version, t.plansBeside(nil), nil
}

// plansBeside returns the plans of the running merges but one. It requires t.mu.
func (t *Tree) plansBeside(except *RunningMerge) (plans []*compaction.Plan) {
	for _, merge := range t.merges {
		if merge != except {
			plan := *merge.Plan
			plan.Done = min(float64(merge.ReadBytes.Load())/float64(plan.Bytes), 1)
			plans = append(plans, &plan)
		}
	}
	return plans
}

// BeginMerge claims the tables of a plan that was chosen from the manifest chosenFrom. It returns
// nil if an edit or another merge has since touched them. Otherwise the caller must call EndMerge.
func (t *Tree) BeginMerge(ctx context.Context, plan *compaction.Plan, chosenFrom *manifest.Manifest) (*RunningMerge, error) {
	// An edit that is being saved has not allowed for this claim.
	if err := t.editing.LockContext(ctx); err != nil {
		return nil, err
	}
	defer t.editing.Unlock()
	v, running, err := t.TablesAndMerges()
	if err != nil {
		return nil, err
	}
	defer t.Drop(v)
	if slices.ContainsFunc(running, plan.Conflicts) || !sameUnder(plan, chosenFrom, v.Manifest) {
		return nil, nil
	}
	merge := &RunningMerge{Plan: plan, Version: v.narrow(plan.Span, plan.High)}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.merges = append(t.merges, merge)
	return merge, nil
}

// sameUnder reports whether two manifests have the same tables within and below a plan.
func sameUnder(plan *compaction.Plan, a, b *manifest.Manifest) bool {
	if plan.High >= len(b.Levels) {
		return false
	}
	within := func(level []*manifest.Table) []*manifest.Table {
		from, to := keys.Overlapping(level, spanOf, plan.Span)
		return level[from:to]
	}
	for level := range plan.High + 1 {
		if !slices.Equal(within(a.Levels[level]), within(b.Levels[level])) {
			return false
		}
	}
	return true
}

// EndMerge gives up a claim, whether or not a Merge edit has ended it.
func (t *Tree) EndMerge(merge *RunningMerge) {
	t.mu.Lock()
	t.forgetMerge(merge)
	t.mu.Unlock()
	t.Drop(merge.Version)
}

// advanceMerge shrinks a claim to the rest of its plan, in the tables of v, or ends it if there is no rest. It requires t.mu.
func (t *Tree) advanceMerge(merge *RunningMerge, rest *compaction.Plan, v *Version) {
	if rest == nil {
		t.forgetMerge(merge)
		return
	}
	before := merge.Version
	merge.Plan, merge.Version = rest, v.narrow(rest.Span, rest.High)
	merge.ReadBytes.Store(0)
	t.Drop(before)
}

// forgetMerge requires t.mu.
func (t *Tree) forgetMerge(merge *RunningMerge) {
	t.merges = slices.DeleteFunc(t.merges, func(other *RunningMerge) bool { return other == merge })
}

// narrow returns those of v's tables that overlap span at or below a level.
func (v *Version) narrow(span keys.Span, level int) *Version {
	narrow := &Version{Manifest: v.Manifest, ByNum: map[uint64]*Table{}, Bytes: v.Bytes, Entries: v.Entries}
	narrow.refs.Store(1)
	for _, run := range v.Runs {
		run.Tables = run.Overlapping(span)
		if run.Level > level || len(run.Tables) == 0 {
			continue
		}
		narrow.Runs = append(narrow.Runs, run)
		for _, table := range run.Tables {
			table.refs.Add(1)
			narrow.ByNum[table.Num] = table
		}
	}
	return narrow
}
