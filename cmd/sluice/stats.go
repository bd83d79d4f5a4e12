package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/db"
)

// runBarWidth keeps a row of the tree's drawing within 80 columns.
const runBarWidth = 32

func newStatsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stats DIR",
		Short: "Show a store's size and draw its tree",
		Long: `Show a store's size and draw its tree: one bar for each level, a sorted run of
tables, with the newest on top. Entries include old versions and deletions that
no merge has dropped yet, and leave out writes that are only in the log.`,
		Example: `  sluice stats ./store
  sluice stats ./store --json | jq .tree.table_bytes`,
		Args:              wantArgs(1, 1),
		ValidArgsFunction: completeArgs(dirArg),
	}
	flags := addStoreFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return flags.read(cmd, args[0], func(store *db.DB) error {
			stats := store.Stats()
			return printResult(cmd, stats, func(w io.Writer) error { return printStoreStats(w, stats) })
		})
	}
	return cmd
}

func printStoreStats(w io.Writer, stats db.Stats) error {
	var text strings.Builder
	tree := stats.Tree
	fmt.Fprintf(&text, "Tables\t%s in %s\n", sizeOf(tree.TableBytes), countOf(len(tree.Runs), "level"))
	fmt.Fprintf(&text, "Log\t%s\n", sizeOf(tree.LogBytes))
	fmt.Fprintf(&text, "Garbage\t%s, estimated\n", sizeOf(tree.GarbageBytes))
	fmt.Fprintf(&text, "Merge debt\t%.0f%%\n", 100*tree.Debt)
	for _, v := range stats.Volumes {
		fmt.Fprintf(&text, "Volume\t%s: %s used, %s free\n", v.Dir, sizeOf(v.UsedBytes), sizeOf(v.FreeBytes))
	}
	if len(tree.Runs) > 0 {
		text.WriteString("\nLEVEL\tTABLES\tENTRIES\tSIZE\n")
	}
	largest := int64(1)
	for _, run := range tree.Runs {
		largest = max(largest, run.Bytes)
	}
	for i, run := range tree.Runs {
		bar := strings.Repeat("█", max(1, int(run.Bytes*runBarWidth/largest)))
		fmt.Fprintf(&text, "%d\t%d\t%s\t%s\t%s\n", i, run.Tables, humanize.Comma(run.Entries), sizeOf(run.Bytes), bar)
	}
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(columns, text.String()); err != nil {
		return err
	}
	return columns.Flush()
}
