package tree

import (
	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/memplan"
)

func spanOf(t *manifest.Table) keys.Span { return t.Span }

// reshape does all that can be done to the tree without reading a table.
// If the edit ends a merge, that merge's claim no longer counts.
func (t *Tree) reshape(m *manifest.Manifest, ended *RunningMerge) {
	running := t.runningBeside(ended)
	dropCoveredTables(m, t.OldestSnapshot(), running)
	dropSpentRanges(m, t.Manifest())
	m.Levels = compaction.Sink(m.Levels, spanOf, running)
	var samples []compaction.Sample
	for _, table := range m.Tables() {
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

