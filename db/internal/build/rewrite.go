package build

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/arena"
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

// Rewrite merges runs, a step at a time. It must be closed.
type Rewrite struct {
	arena     *arena.Arena
	reserved  int64
	cursors   []tree.RunCursor
	merged    keys.Merger
	next      *keys.Entry // nil at the end
	hot       bool        // the block of the last entry read
	retention *compaction.Retention
	readBytes *atomic.Int64
}

// NewRewrite begins to read runs. It adds to readBytes as it goes.
func NewRewrite(ctx context.Context, t *tree.Tree, runs []tree.Run, retention *compaction.Retention, readBytes *atomic.Int64) *Rewrite {
	r := &Rewrite{arena: t.Env.Arena, cursors: make([]tree.RunCursor, len(runs)), retention: retention, readBytes: readBytes}
	plan := readPlan(len(runs), r.arena.Limit())
	plan.Progress = readBytes
	sources := make([]keys.Cursor, len(runs))
	for i := range runs {
		r.cursors[i].Reset(ctx, &runs[i], plan)
		sources[i] = &r.cursors[i]
	}
	r.reserved = plan.MemoryFor(len(runs), memplan.MergeCursors.Of(r.arena.Limit()))
	r.arena.Reserve(r.reserved)
	r.merged.Reset(sources)
	r.next = r.merged.Seek(nil, keys.Forward)
	return r
}

// Step merges into out until it has written stepBytes, or read twice that, and finishes it.
// It returns the key at which the next step begins, or nil after the last.
func (r *Rewrite) Step(out *Output, stepBytes int64) (tables []*tree.Table, next []byte, err error) {
	readBefore := r.readBytes.Load()
	entries := r.entriesUntil(func() bool { return max(out.writtenBytes(), (r.readBytes.Load()-readBefore)/2) >= stepBytes })
	for e := range r.retention.Fold(entries) {
		if err = out.Add(e, r.retention.Judge(e), r.hot); err != nil {
			break
		}
	}
	if r.next != nil {
		next = bytes.Clone(r.next.Key)
	}
	tables, err = out.Finish(cmp.Or(err, r.merged.Err()))
	return tables, next, err
}

// entriesUntil yields the next entries, up to the last version of the key at which enough reports true.
func (r *Rewrite) entriesUntil(enough func() bool) iter.Seq[*keys.Entry] {
	return func(yield func(*keys.Entry) bool) {
		var lastKey []byte
		for ending := false; r.next != nil; r.next = r.merged.Step() {
			if ending && !bytes.Equal(r.next.Key, lastKey) {
				return
			}
			if !ending && enough() {
				ending, lastKey = true, bytes.Clone(r.next.Key)
			}
			r.hot = r.cursors[r.merged.Source()].Hot()
			if !yield(r.next) {
				return
			}
		}
	}
}

// Close releases the buffers.
func (r *Rewrite) Close() {
	for i := range r.cursors {
		r.cursors[i].Close()
	}
	r.arena.Reserve(-r.reserved)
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
