package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/admin"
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
	addCompressionFlag(cmd, &flags.opts.Compression, "zstd, or a live store's own")
	addLiveFlag(cmd)
	boundEncoding := addBoundEncodingFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r, err := span.keyRange(*boundEncoding)
		if err != nil {
			return err
		}
		var compression *db.Compression // Unless one is given, a live store keeps its own.
		if cmd.Flags().Changed("compression") {
			compression = &flags.opts.Compression
		}
		var result compactResult
		work := func(store admin.Store) (err error) {
			result, err = compact(cmd, store, r, compression)
			return err
		}
		if err := flags.change(cmd, args[0], work); err != nil {
			return err
		}
		return printResult(cmd, result, func(w io.Writer) error {
			_, err := fmt.Fprintf(w, "Compacted %s to %s\n", describeTree(result.Before), describeTree(result.After))
			return err
		})
	}
	return cmd
}

type compactResult struct {
	Before db.TreeStats `json:"before"`
	After  db.TreeStats `json:"after"`
}

func compact(cmd *cobra.Command, store admin.Store, r db.Range, compression *db.Compression) (compactResult, error) {
	before, err := store.Status(cmd.Context())
	if err != nil {
		return compactResult{}, err
	}
	defer watchStore(cmd, "Compacting", store)()
	if err := store.Compact(cmd.Context(), r.Start, r.End, compression); err != nil {
		return compactResult{}, err
	}
	after, err := store.Status(cmd.Context())
	return compactResult{before.Stats.Tree, after.Stats.Tree}, err
}

func describeTree(tree db.TreeStats) string {
	return sizeOf(tree.TableBytes) + " in " + countOf(len(tree.Runs), "level")
}
