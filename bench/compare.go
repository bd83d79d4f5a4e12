package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/bench/engine"
	"github.com/sluice/sluice/bench/report"
	"github.com/sluice/sluice/bench/result"
)

// compareRun is the plan that "bench compare" runs.
const compareRun = "compare"

func newCompareCommand() *cobra.Command {
	var f runFlags
	c := &cobra.Command{
		Use: "compare [DIR]", Short: "Compare Sluice with Pebble, and draw a chart", Args: cobra.MaximumNArgs(1),
		Long: "Compare Sluice with Pebble on YCSB, and draw a chart. It takes about three minutes and 1 GB of space.\n" +
			"It measures the volume under DIR, or without DIR an emulated pl0 volume.",
		RunE: func(c *cobra.Command, args []string) error {
			ctx, stop := interruptible(c.Context())
			defer stop()
			if len(args) == 1 {
				f.dir = args[0]
			}
			return f.compare(ctx, c.OutOrStdout())
		},
	}
	f.addCommonFlags(c)
	return c
}

func (f runFlags) compare(ctx context.Context, out io.Writer) error {
	if f.dir == "" {
		// Not the temporary directory, which is often in memory.
		if err := os.MkdirAll(f.out, 0o755); err != nil {
			return err
		}
		f.dir = f.out
		if f.emulate == "" {
			f.emulate = "pl0"
		}
	}
	if err := f.run(ctx, []string{compareRun}, out); err != nil {
		return err
	}
	trials, err := result.Load(f.out, compareRun)
	if err != nil {
		return err
	}
	summary := report.NewRun(compareRun, "", trials).Summary() +
		"\nNo engine used the page cache, as if the store were far larger than the machine's memory.\n"
	if !engine.Cgo {
		summary += "Pebble was built without a C compiler, which makes its cache and its ZSTD slower.\n"
	}
	if _, err := fmt.Fprint(out, summary, "\nEvery figure: "); err != nil {
		return err
	}
	if err := writeReport(f.out, out); err != nil {
		return err
	}
	chart, err := filepath.Abs(filepath.Join(f.out, compareRun+".svg"))
	_, printErr := fmt.Fprintln(out, "The chart:", chart)
	return errors.Join(err, printErr)
}
