package build

import (
	"context"
	"slices"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/db/internal/view"
	"github.com/sluice/sluice/internal/counter"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/sstable"
)

// longChain is the number of Adds to one key, about a block of them, that make its base worth a read.
const longChain = 128

// outside answers a flush or merge from the store as it is at each question. The job's own Version
// would not do: it lacks the memtables, and the flush before may not have been installed when it began.
type outside struct {
	ctx    context.Context
	tree   *tree.Tree
	inputs map[uint64]bool // tables, by number
	record []byte
}

// Beneath implements compaction.Outside. It reads only for a long chain.
func (o *outside) Beneath(key []byte, adds counter.Chain, reader compaction.Reader) compaction.Base {
	before := adds[len(adds)-1].Oldest() - 1
	if e, ok := o.tree.Records.Get(key, &o.record); ok && e.Seq <= before {
		return compaction.KnownBase(&e)
	}
	state, present := o.tree.Current()
	defer state.Release()
	exists, expires := o.older(state, key, before, len(adds) > 1)
	if !exists {
		return compaction.NoBase
	}
	if len(adds) >= longChain {
		// Whoever needs the data of a table that cannot be read will report that.
		if e, err := view.Base(o.ctx, o.tree, state, tree.Moment{Seq: before, Deletes: reader.Deletes, Horizon: present.Horizon}, key); err == nil {
			return compaction.KnownBase(&e)
		}
	}
	return compaction.Base{Deadline: counter.Deadline{Known: !expires}}
}

// older reports whether key may have a version up to seq, and whether one of them may have a deadline.
// Unless that matters, it is taken to, which spares asking the other filters.
func (o *outside) older(state *tree.State, key []byte, seq keys.Seq, deadlineMatters bool) (exists, expires bool) {
	for _, mem := range state.Mems {
		if _, ok := mem.Get(key, seq); ok {
			exists, expires = true, expires || mem.Expiring()
		}
	}
	hash := sstable.Hash(key)
	for i := range state.Runs {
		if exists && (expires || !deadlineMatters) {
			return true, true
		}
		table := state.Runs[i].Holding(key)
		if table == nil || o.inputs[table.Num] || table.Oldest() > seq || exists && !table.Expiring() {
			continue
		}
		if maybe, known := table.MayHold(o.ctx, key, hash); maybe || !known {
			exists, expires = true, table.Expiring()
		}
	}
	return exists, expires
}

// AddAbove implements compaction.Outside.
func (o *outside) AddAbove(e *keys.Entry) bool {
	state, _ := o.tree.Current()
	defer state.Release()
	for _, mem := range state.Mems {
		if mem.HasAdds() && mem.First() > e.Seq {
			if _, ok := mem.Get(e.Key, keys.MaxSeq); ok {
				return true
			}
		}
	}
	return slices.ContainsFunc(state.Runs, func(run tree.Run) bool {
		table := run.Holding(e.Key)
		if table == nil || table.Adds == 0 || table.Newest() <= e.Seq || o.inputs[table.Num] {
			return false
		}
		maybe, err := table.ReadFilter(o.ctx, e.Key, sstable.Hash(e.Key))
		return maybe || err != nil
	})
}

// KeepExpired implements compaction.Outside, by looking at e as a reader would. The mark
// that this leaves is saved by the manifest that names the job's tables, if not before.
func (o *outside) KeepExpired(e *keys.Entry) {
	state, present := o.tree.Current()
	defer state.Release()
	o.tree.Expired(e, &present)
}
