package inspect

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/db/internal/recovery"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/sstable"
)

// parallelTables keeps both the device and a few processors busy.
const parallelTables = 4

// Totals says how much Check read.
type Totals struct {
	Files          int
	Bytes, Entries int64
}

// Check verifies the store that c describes, and releases c. Its error is never damage.
func Check(ctx context.Context, c recovery.Config) (totals Totals, problems []Problem, err error) {
	problems, err = withStore(ctx, c, func(s *store) (err error) {
		totals, err = s.verifyFiles(ctx)
		return err
	})
	return totals, problems, err
}

func (s *store) verifyFiles(ctx context.Context) (totals Totals, err error) {
	totals.Entries, err = s.verifyTables(ctx)
	if err != nil {
		return totals, err
	}
	totals.Files = len(s.tables) + len(s.logs)
	for _, t := range s.tables {
		totals.Bytes += t.bytes
	}
	for _, f := range s.logs {
		totals.Bytes += f.bytes
	}
	err = s.verifyLog(ctx, func(keys.Entry) { totals.Entries++ })
	return totals, err
}

// verifyTables reports the flaws in the order of the tables, and counts the sound entries.
func (s *store) verifyTables(ctx context.Context) (total int64, _ error) {
	flaws, entries := make([][]sstable.Flaw, len(s.tables)), make([]int64, len(s.tables))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelTables)
	for i, t := range s.tables {
		group.Go(func() error {
			var count int64
			defer func() { entries[i] = count }()
			onFlaw := func(f sstable.Flaw) { flaws[i] = append(flaws[i], f) }
			return s.verify(ctx, t, onFlaw, func(*keys.Entry) bool {
				count++
				return true
			})
		})
	}
	err := group.Wait()
	for i := range s.tables {
		total += entries[i]
		for _, f := range flaws[i] {
			s.reportFlaw(f)
		}
	}
	return total, err
}
