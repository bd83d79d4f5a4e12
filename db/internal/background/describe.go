package background

import (
	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db/internal/build"
	"github.com/sluice/sluice/db/internal/pressure"
	"github.com/sluice/sluice/db/internal/tree"
)

// describeTables returns the tables as the picker sees them.
func (w *Worker) describeTables(v *tree.Version, running []*compaction.Plan, moments []tree.Moment) *compaction.Tree {
	memory := w.tree.Env.Arena.Limit()
	t := &compaction.Tree{
		Levels: make([][]*compaction.Table, len(v.Manifest.Levels)), Fences: v.Manifest.Fences, Running: running,
		IncomingRuns: int(w.incomingRuns.Load()), IncomingBytes: w.incomingBytes.Load(),
		GarbageFloor: memory, SmallTableBytes: build.SmallTableBytes(w.tree),
		MinStepBytes: pressure.MinStepBytes(v.Bytes, memory), FilteredBytes: pressure.FilteredBytes(v.Bytes, v.Entries, memory),
	}
	covered := w.covered.Load().bytes
	for _, run := range v.Runs {
		for _, table := range run.Tables {
			dead := table.ExpiredBytes(moments[len(moments)-1].Now) + covered[table.Table] + table.TrimmedBytes
			if moments[0].Seq >= table.Newest() { // no snapshot needs its older versions any more
				dead += table.PinnedBytes
			}
			if !w.tree.Volumes.ByID(table.Volume).TakesTables {
				dead = table.Bytes / 2 // enough to have it rewritten elsewhere
			}
			t.Levels[run.Level] = append(t.Levels[run.Level], &compaction.Table{
				Num: table.Num, Span: table.Span, Bytes: table.Bytes, Trimmed: table.TrimmedBytes > 0,
				DeadBytes: min(dead, table.Bytes), ShadowBytes: table.ShadowBytes, ExtraReads: table.ExtraReads.Load(),
			})
		}
	}
	return t
}

// describeForPicker adds to the tables what the pressure policy last decided.
func (w *Worker) describeForPicker(v *tree.Version, running []*compaction.Plan) *compaction.Tree {
	t, limits := w.describeTables(v, running, w.tree.Moments(0)), w.writes.Limits()
	limits.Steer(t)
	t.Full = w.writes.Full()
	w.reviewing.Lock()
	defer w.reviewing.Unlock()
	t.TooLarge = w.overflow.tooLarge()
	return t
}
