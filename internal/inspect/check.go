package inspect

import (
	"context"

	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/recovery"
)

// Totals says how much Check read.
type Totals struct {
	Files          int
	Bytes, Entries int64
}

// Check verifies the store that c describes, and releases c. Its error is never damage.
func Check(ctx context.Context, c recovery.Config) (totals Totals, problems []Problem, err error) {
	problems, err = withStore(ctx, c, func(s *store) error {
		for _, t := range s.tables {
			if err := s.verify(ctx, t, func(*keys.Entry) bool { totals.Entries++; return true }); err != nil {
				return err
			}
			totals.Files, totals.Bytes = totals.Files+1, totals.Bytes+t.bytes
		}
		for _, f := range s.logs {
			totals.Files, totals.Bytes = totals.Files+1, totals.Bytes+f.bytes
		}
		return s.verifyLog(ctx, func(keys.Entry) { totals.Entries++ })
	})
	return totals, problems, err
}
