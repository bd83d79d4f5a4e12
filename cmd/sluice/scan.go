package main

import (
	"bufio"
	"cmp"
	"io"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/admin"
	"github.com/sluice/sluice/cmd/internal/records"
)

func newScanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scan DIR",
		Short: "List keys and values in order",
		Long: `List keys and values in order, one pair a line with a tab between them.

A key or value that is empty or not plain text is shown in quotes, with escapes.
With --json, each line is an object, as "sluice export" writes it.`,
		Example: `  sluice scan ./store --prefix user: --limit 10
  sluice scan ./store --reverse --keys-only
  sluice scan ./store --json | jq -r .value`,
		Args:              wantArgs(1, 1),
		ValidArgsFunction: completeArgs(dirArg),
	}
	flags, encodings, span := addStoreFlags(cmd), addEncodingFlags(cmd), addRangeFlags(cmd)
	reverse := cmd.Flags().Bool("reverse", false, "list the last key first")
	keysOnly := cmd.Flags().Bool("keys-only", false, "leave the values out")
	limit := cmd.Flags().Int("limit", 0, "stop after this many keys (default: all)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r, err := span.keyRange(encodings.key)
		if err != nil {
			return err
		}
		if *limit < 0 {
			return usagef("--limit must not be negative")
		}
		r.Reverse, r.KeysOnly, r.Limit = *reverse, *keysOnly, *limit
		w := newScanWriter(cmd.OutOrStdout(), *encodings, r.KeysOnly, wantsJSON(cmd))
		return flags.read(cmd, args[0], func(store admin.Store) error {
			return cmp.Or(walk(cmd.Context(), store, r, w.Write), w.Finish())
		})
	}
	return cmd
}

func newScanWriter(out io.Writer, encodings encodingFlags, keysOnly, asJSON bool) records.Writer {
	if asJSON && !keysOnly {
		return records.NewWriter(out, records.JSONLines)
	}
	return lineWriter{bufio.NewWriter(out), func(line []byte, rec records.Record) []byte {
		switch {
		case asJSON:
			return append(records.AppendJSONField(append(line, '{'), records.KeyField, rec.Key), '}')
		case keysOnly:
			return encodings.key.appendLine(line, rec.Key)
		}
		return encodings.value.appendLine(append(encodings.key.appendLine(line, rec.Key), '\t'), rec.Value)
	}}
}

// lineWriter writes each record as one line.
type lineWriter struct {
	out        *bufio.Writer
	appendLine func(line []byte, rec records.Record) []byte
}

func (w lineWriter) Write(rec records.Record) error {
	_, err := w.out.Write(append(w.appendLine(w.out.AvailableBuffer(), rec), '\n'))
	return err
}

func (w lineWriter) Finish() error { return w.out.Flush() }
