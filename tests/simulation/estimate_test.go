package simulation

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/db"
)

// estimate puts Estimate under the rules for every call: on faults, deadlines and Close.
// The ledger cannot check its figures, since dead versions count until a merge drops them.
func (c *client) estimate(ctx context.Context) error {
	from, to := c.span()
	part, err := c.store.Estimate(ctx, db.Range{Start: c.key(from), End: c.key(to)})
	if err != nil {
		return err
	}
	all, err := c.store.Estimate(ctx, db.Range{})
	if err != nil {
		return err
	}
	if part.Keys < 0 || part.Bytes < 0 || all.Keys > 0 && all.Bytes == 0 {
		return violation(fmt.Sprintf("estimates of %+v for a range and %+v for the store", part, all))
	}
	return nil
}
