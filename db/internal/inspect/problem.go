package inspect

import (
	"bytes"

	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
)

// Problem is one finding.
type Problem struct {
	wire.Damage
	Keys keys.Span
	Lost bool // writes to those keys may be gone, so that older ones show
}

// allKeys is the span of damage that cannot be narrowed down.
var allKeys = keys.Span{}

// report adds a problem, or widens the last one if this continues it, so that a ruined table is one finding.
func (s *store) report(d wire.Damage, span keys.Span, lost bool) {
	for i := len(s.problems) - 1; i >= 0; i-- {
		if last := &s.problems[i]; last.File == d.File {
			apart := len(last.Keys.End) > 0 && bytes.Compare(last.Keys.End, span.Start) < 0
			if apart || last.Detail != d.Detail || last.Lost != lost {
				break
			}
			last.Keys = last.Keys.Union(span)
			return
		}
	}
	s.problems = append(s.problems, Problem{d, span, lost})
}
