package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/db"
)

func newCompactCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compact DIR",
		Short: "Merge the tables now, to free space and speed up scans",
		Long: `Merge the tables now, dropping what was overwritten, deleted or has expired.
A store in use does this by itself as it needs to. Interrupting loses no data.`,
		Example: `  sluice compact ./store --budget gp3
  sluice compact ./store --prefix token:`,
		Args:              wantArgs(1, 1),
		ValidArgsFunction: completeArgs(dirArg),
	}
	flags, span := addStoreFlags(cmd), addRangeFlags(cmd)
	addCompressionFlag(cmd, &flags.opts.Compression, "zstd")
	boundEncoding := addBoundEncodingFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r, err := span.keyRange(*boundEncoding)
		if err != nil {
			return err
		}
		var result struct {
			Before db.TreeStats `json:"before"`
			After  db.TreeStats `json:"after"`
		}
		if err := flags.write(cmd, args[0], func(store *db.DB) error {
			result.Before = store.Stats().Tree
			defer watchStore(cmd, "Compacting", store)()
			err := store.Compact(cmd.Context(), r.Start, r.End)
			result.After = store.Stats().Tree
			return err
		}); err != nil {
			return err
		}
		return printResult(cmd, result, func(w io.Writer) error {
			_, err := fmt.Fprintf(w, "Compacted %s to %s\n", describeTree(result.Before), describeTree(result.After))
			return err
		})
	}
	return cmd
}

func describeTree(tree db.TreeStats) string {
	return sizeOf(tree.TableBytes) + " in " + countOf(len(tree.Runs), "level")
}
