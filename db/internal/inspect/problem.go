package inspect

import (
	"bytes"
	"slices"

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
	if last := s.lastProblemIn(d.File); last != nil {
		sameKind := last.Detail == d.Detail && last.Lost == lost
		adjoins := len(last.Keys.End) == 0 || bytes.Compare(span.Start, last.Keys.End) <= 0
		if sameKind && adjoins {
			last.Keys = last.Keys.Union(span)
			return
		}
	}
	s.problems = append(s.problems, Problem{d, span, lost})
}

func (s *store) lastProblemIn(file string) *Problem {
	for i := range slices.Backward(s.problems) {
		if s.problems[i].File == file {
			return &s.problems[i]
		}
	}
	return nil
}
