package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/admin"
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
		return flags.read(cmd, args[0], func(store admin.Store) error {
			status, err := store.Status(cmd.Context())
			if err != nil {
				return err
			}
			return printResult(cmd, status.Stats, func(w io.Writer) error { return printStoreStats(w, status.Stats) })
		})
	}
	return cmd
}

// statsAsJSON returns the Stats of the store in dir, as "sluice advise" reads them.
func statsAsJSON(cmd *cobra.Command, dir string) (io.Reader, error) {
	var encoded bytes.Buffer
	save := func(store admin.Store) error {
		status, err := store.Status(cmd.Context())
		if err != nil {
			return err
		}
		return json.NewEncoder(&encoded).Encode(status.Stats)
	}
	closed := func() error {
		opts := new(storeFlags).options(cmd)
		opts.ReadOnly = true
		if err := useStore(cmd, dir, opts, locally(save)); err != nil {
			return err
		}
		_, err := fmt.Fprintf(cmd.ErrOrStderr(), "%s is closed, so there is no load to judge: only its size counts below.\n", dir)
		return err
	}
	return &encoded, liveOrClosed(cmd, dir, save, closed)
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
	return printColumns(w, text.String())
}
