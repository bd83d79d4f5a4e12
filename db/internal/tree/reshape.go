package tree

import (
	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/memplan"
)

func spanOf(t *manifest.Table) keys.Span { return t.Span }

// Fences are chosen anew, which sorts samples of every table, once this part of the store has been written.
const refenceShare = 32

// reshape does all that can be done to the tree without reading a table, after an edit
// that has added some tables, and has changed no level under the one given.
func (t *Tree) reshape(m *manifest.Manifest, running []*compaction.Plan, level int, added []*Table) {
	if dropCoveredTables(m, t.OldestSnapshot(), running) {
		level, t.bytesUntilRefence = 0, 0
	}
	dropSpentRanges(m, t.Manifest())
	m.Levels = compaction.Sink(m.Levels, level, spanOf, running)
	for _, table := range added {
		t.bytesUntilRefence -= table.Bytes
	}
	if t.bytesUntilRefence <= 0 {
		t.refence(m)
	}
}

func (t *Tree) refence(m *manifest.Manifest) {
	t.bytesUntilRefence = 0
	var samples []compaction.Sample
	for _, table := range m.Tables() {
		t.bytesUntilRefence += table.Bytes / refenceShare
		for _, key := range table.Samples {
			samples = append(samples, compaction.Sample{Key: key, Bytes: table.Bytes / int64(len(table.Samples))})
		}
	}
	m.Fences = compaction.Refence(m.Fences, samples, memplan.MinSlice.Of(t.Env.Arena.Limit()))
}

func (t *Tree) runningBeside(except *RunningMerge) []*compaction.Plan {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.plansBeside(except)
}
