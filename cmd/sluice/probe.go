package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/internal/probe"
	"github.com/sluice/sluice/vfs"
)

func newProbeCommand() *cobra.Command {
	var (
		full       bool
		reportPath string
		writeLimit int64 = probe.DefaultWriteLimit
	)
	cmd := &cobra.Command{
		Use:   "probe DIR",
		Short: "Measure a volume and print the budget to use",
		Long: `Measure the bandwidth, IOPS, operation size, refill window and latency of the volume under DIR.

It takes about a minute and uses the volume's whole budget meanwhile, so run it while nothing
else needs the volume. Its one scratch file is always removed.`,
		Example: "  sluice probe /mnt/data\n  sluice probe /mnt/data --full --report volume.html",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case !full && (cmd.Flags().Changed("report") || cmd.Flags().Changed("write-limit")):
				return usagef("--report and --write-limit need --full")
			case !full:
				return probeQuickly(cmd, args[0])
			case writeLimit < probe.MinWriteLimit:
				return usagef("--write-limit must be at least %s", humanize.IBytes(probe.MinWriteLimit))
			}
			return probeFully(cmd, args[0], reportPath, writeLimit)
		},
	}
	cmd.Flags().BoolVar(&full, "full", false, "also run six experiments, for about four minutes, and chart them in a report")
	cmd.Flags().StringVar(&reportPath, "report", "probe.html", "the `file` for the report of --full")
	addSizeFlag(cmd, &writeLimit, "write-limit", "the most that --full may write to the volume; raise it for a longer test of sustained writes")
	addJSONFlag(cmd)
	return cmd
}

func probeQuickly(cmd *cobra.Command, dir string) error {
	bar := startProgress(cmd, "scratch file", 1+probe.Steps, inPercent)
	result, err := probe.Run(cmd.Context(), vfs.OS(), dir, showProbeStep(bar))
	bar.stop()
	if err != nil {
		return err
	}
	return printResult(cmd, result, result.WriteText)
}

func probeFully(cmd *cobra.Command, dir, reportPath string, writeLimit int64) error {
	if err := checkReportPath(reportPath); err != nil {
		return fmt.Errorf("--report: %w", err)
	}
	bar := startProgress(cmd, "scratch file", 1+probe.FullSteps, inPercent)
	result, err := probe.RunFull(cmd.Context(), vfs.OS(), dir, writeLimit, showProbeStep(bar))
	bar.stop()
	if err != nil {
		return err
	}
	if err := printResult(cmd, result, result.WriteText); err != nil {
		return err
	}
	file, err := os.Create(reportPath)
	if err != nil {
		return err
	}
	if err := errors.Join(result.Page(dir).WriteHTML(file), file.Close()); err != nil {
		return err
	}
	cmd.PrintErrln("The report is in", reportPath)
	return nil
}

// checkReportPath finds out before minutes of measuring whether path can be written, and leaves it as it was.
func checkReportPath(path string) error {
	if file, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
		return file.Close()
	} else if !errors.Is(err, os.ErrNotExist) {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Close(), os.Remove(path))
}

func showProbeStep(bar *progressBar) probe.Progress {
	return func(step string) {
		bar.setLabel(step)
		bar.add(1)
	}
}
