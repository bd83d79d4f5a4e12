package db

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/db/internal/inspect"
)

// Check is the function Check for a store that is open and in use. It costs a flush, which
// leaves nothing in the log to verify, and then a background read for each 256 KiB.
// The store keeps the tables being checked until it returns.
//
// If the flush fails, as on a full disk, the tables are checked all the same, and the error says so.
func (d *DB) Check(ctx context.Context) (CheckReport, error) {
	flushErr := d.flushAll(ctx)
	tables, err := d.pinTables()
	if err != nil {
		return CheckReport{}, err
	}
	defer d.unpin(tables)

	totals, found, err := inspect.CheckOpen(inBackground(ctx), d.tree, tables, d.writes == nil)
	report, err := checkResult(d.tree.Volumes.Home.Dir, totals, found, err)
	if err == nil && flushErr != nil {
		err = fmt.Errorf("the tables are sound, but the writes that are only in the log were not checked: %w", flushErr)
	}
	return report, err
}
