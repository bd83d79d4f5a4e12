package build

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/memplan"
	"github.com/sluice/sluice/sstable"
)

const (
	// A wider merge keeps the device busy without reading ahead.
	maxReadAheadRuns = 8
	// A wide merge takes more memory sooner than read less than this at a time, which wastes operations.
	efficientReadBytes = 128 << 10
)

// RetentionFor keeps what readers at the given moments see. A merge gives the tables that it reads.
func RetentionFor(ctx context.Context, t *tree.Tree, moments []tree.Moment, inputs []*tree.Table, bottom bool) *compaction.Retention {
	r := &compaction.Retention{Horizon: moments[len(moments)-1].Horizon, Bottom: bottom, Codec: t.Env.Codec}
	if t.HasAdds() {
		around := &outside{ctx: ctx, tree: t, inputs: map[uint64]bool{}}
		for _, table := range inputs {
			around.inputs[table.Num] = true
		}
		r.HasAdds = inputs == nil || slices.ContainsFunc(inputs, func(t *tree.Table) bool { return t.Adds > 0 })
		r.Outside = around
	}
	for _, m := range moments {
		r.Readers = append(r.Readers, compaction.Reader{Seq: m.Seq, Deletes: m.Deletes})
	}
	return r
}

// Rewrite merges runs into o, and finishes it. It keeps in readBytes how much of them it has read.
func (o *Output) Rewrite(runs []tree.Run, retention *compaction.Retention, readBytes *atomic.Int64) ([]*tree.Table, error) {
	arena := o.tree.Env.Arena
	plan := readPlan(len(runs), arena.Limit())
	plan.Progress = readBytes
	cursors, sources := make([]tree.RunCursor, len(runs)), make([]keys.Cursor, len(runs))
	for i := range runs {
		cursors[i].Reset(o.ctx, &runs[i], plan)
		defer cursors[i].Close()
		sources[i] = &cursors[i]
	}
	reserved := plan.MemoryFor(len(runs), memplan.MergeCursors.Of(arena.Limit()))
	arena.Reserve(reserved)
	defer arena.Reserve(-reserved)

	var merged keys.Merger
	merged.Reset(sources)
	var hot bool // the block of the last entry read
	entries := func(yield func(*keys.Entry) bool) {
		for e := merged.Seek(nil, keys.Forward); e != nil; e = merged.Step() {
			if hot = cursors[merged.Source()].Hot(); !yield(e) {
				return
			}
		}
	}
	for e := range retention.Fold(entries) {
		if err := o.Add(e, retention.Judge(e), hot); err != nil {
			return o.Finish(err)
		}
	}
	return o.Finish(merged.Err())
}

func readPlan(runs int, memory int64) sstable.Plan {
	plan := sstable.Plan{Bulk: true, ReadAhead: runs <= maxReadAheadRuns}
	buffers := runs
	if plan.ReadAhead {
		buffers *= 2
	}
	wanted := min(int64(buffers)*efficientReadBytes, memplan.WideMergeBuffers.Of(memory))
	plan.ReadBytes = sstable.ReadBytesFor(buffers, max(wanted, memplan.MergeBuffers.Of(memory)))
	return plan
}
