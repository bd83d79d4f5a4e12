package view

import (
	"context"

	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/prefix"
)

// filterRuns returns, appended to kept, the runs that may hold a key within bounds, and
// whether prefix filters have ruled any out. It reads only filters that are not in memory.
func (v *View) filterRuns(ctx context.Context, kept []tree.Run, bounds keys.Span) (_ []tree.Run, ruledOut bool) {
	if !v.state.HasPrefixFilters || bounds.Empty() {
		return kept, false
	}
	common := prefix.Common(bounds)
	for _, run := range v.state.Runs {
		switch tables := run.Overlapping(bounds); {
		case len(tables) == 0:
		case len(tables) == 1 && !tables[0].MayOverlap(ctx, bounds, common): // of two, the first ends within bounds
			ruledOut = true
		default:
			kept = append(kept, run)
		}
	}
	return kept, ruledOut
}
