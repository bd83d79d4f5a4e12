package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/admin"
	"github.com/sluice/sluice/db"
)

func newSizeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "size DIR",
		Short: "Estimate the keys and bytes in a range",
		Long: `Estimate the keys and bytes in a range, or in the whole store, without reading its data.
Bytes are as stored, after compression. Overwritten, deleted and expired values count until a
merge drops them; a deleted range does not.`,
		Example: `  sluice size ./store --prefix user:
  sluice size ./store --start log:2030 --end log:2031 --json`,
		Args:              wantArgs(1, 1),
		ValidArgsFunction: completeArgs(dirArg),
	}
	flags, span := addStoreFlags(cmd), addRangeFlags(cmd)
	boundEncoding := addBoundEncodingFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r, err := span.keyRange(*boundEncoding)
		if err != nil {
			return err
		}
		var size db.Estimate
		if err := flags.read(cmd, args[0], func(store admin.Store) (err error) {
			size, err = store.Estimate(cmd.Context(), r)
			return err
		}); err != nil {
			return err
		}
		return printResult(cmd, sizeResult(size), func(w io.Writer) error {
			_, err := fmt.Fprintf(w, "About %s in %s\n", countOf(size.Keys, "key"), sizeOf(size.Bytes))
			return err
		})
	}
	return cmd
}

type sizeResult struct {
	Bytes int64 `json:"bytes"`
	Keys  int64 `json:"keys"`
}
