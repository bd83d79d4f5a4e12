package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/ratelimit"
)

func newBudgetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "budget DIR [BUDGET]",
		Short: "Show or change the budget of a running store",
		Long: `Show the budget of the volume under a running store, or change it, as after resizing the volume.
BUDGET replaces the whole budget: a figure that it leaves out is learned. The change applies to
every store in the same pool, and lasts until the program opens the store again.`,
		Example: `  sluice budget ./store
  sluice budget ./store 250MiB/s,6000iops`,
		Args:              wantArgs(1, 2),
		ValidArgsFunction: completeArgs(dirArg),
	}
	addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var wanted *ratelimit.Budget
		if len(args) > 1 {
			if args[1] == "" { // Parse would take an unset shell variable for "auto".
				return usagef(`BUDGET is empty; to have it learned, say "auto"`)
			}
			budget, err := ratelimit.Parse(args[1])
			if err != nil {
				return usageError{err}
			}
			wanted = &budget
		}
		store, err := dialLive(cmd, args[0])
		if err != nil {
			return err
		}
		if wanted != nil {
			if err := store.SetBudget(cmd.Context(), *wanted); err != nil {
				return err
			}
		}
		status, err := store.Status(cmd.Context())
		if err != nil {
			return err
		}
		home := status.Stats.Volumes[0].IO
		result := budgetResult{home.Budget, home.Effective}
		return printResult(cmd, result, func(w io.Writer) error {
			return printColumns(w, fmt.Sprintf("Budget\t%v\nIn force\t%s\n", result.Budget, describeRates(result.Effective)))
		})
	}
	return cmd
}

type budgetResult struct {
	Budget    ratelimit.Budget `json:"budget"`
	Effective ratelimit.Budget `json:"effective"` // after learning and the margin
}

func describeRates(b ratelimit.Budget) string {
	bandwidth, operations := "unlimited bandwidth", "unlimited operations"
	if b.BytesPerSec > 0 {
		bandwidth = sizeOf(b.BytesPerSec) + "/s"
	}
	if b.IOPS > 0 {
		operations = countOf(b.IOPS, "operation") + "/s"
	}
	return bandwidth + ", " + operations
}
