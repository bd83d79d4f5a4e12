package main

import (
	"cmp"
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/admin"
	"github.com/sluice/sluice/cmd/internal/records"
	"github.com/sluice/sluice/db"
)

func newExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export DIR [FILE]",
		Short: "Write the records as CSV, TSV, JSON Lines or binary",
		Long: `Write the records, in key order, to FILE or standard output.

Every format imports again to the same keys, values and expiry times. The binary
one is the fastest, and the only one that detects damage. In CSV and TSV, cells
that are binary or that a spreadsheet would run as formulas are escaped.

With no FILE, --json means --format jsonl.`,
		Example: `  sluice export ./store users.csv --prefix user:
  sluice export ./store --format jsonl | jq -r .key
  sluice export ./store --format binary | sluice import ./copy - --create`,
		Args:              wantArgs(1, 2),
		ValidArgsFunction: completeArgs(dirArg, fileArg),
	}
	flags, span := addStoreFlags(cmd), addRangeFlags(cmd)
	addLiveFlag(cmd)
	boundEncoding := addBoundEncodingFlag(cmd)
	var chosen records.Format
	addFormatFlag(cmd, &chosen, "csv")
	force := cmd.Flags().Bool("force", false, "replace FILE if it exists")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		path := append(args, standardStream)[1]
		format, err := exportFormat(cmd, chosen, path)
		if err != nil {
			return err
		}
		r, err := span.keyRange(*boundEncoding)
		if err != nil {
			return err
		}
		var done transfer
		err = flags.read(cmd, args[0], func(store admin.Store) error {
			return writeOutput(cmd, path, *force, func(out io.Writer) error {
				return withOutputProgress(cmd, "Exporting", out, func(out io.Writer) (err error) {
					done, err = export(cmd.Context(), store, r, records.NewWriter(out, format))
					return err
				})
			})
		})
		if err != nil || path == standardStream {
			return err
		}
		return done.print(cmd, "Exported")
	}
	return cmd
}

func exportFormat(cmd *cobra.Command, chosen records.Format, path string) (records.Format, error) {
	switch {
	case path != standardStream:
		return cmp.Or(chosen, records.FormatOf(path)), nil
	case wantsJSON(cmd) && cmp.Or(chosen, records.JSONLines) != records.JSONLines:
		return "", usagef("--json and --format %s both want standard output; give a FILE", chosen)
	case wantsJSON(cmd):
		return records.JSONLines, nil
	case chosen == records.Binary && isTerminal(cmd.OutOrStdout()):
		return "", usagef("the binary format would garble the terminal; give a FILE or use a pipe")
	}
	return chosen, nil
}

// export leaves w unfinished after an error, so that a binary file is seen to be incomplete.
func export(ctx context.Context, store admin.Store, r db.Range, w records.Writer) (done transfer, err error) {
	if err := walk(ctx, store, r, func(rec records.Record) error {
		done.count(rec)
		return w.Write(rec)
	}); err != nil {
		return done, err
	}
	return done, w.Finish()
}
