package main

import (
	"encoding/json"
	"io"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
)

const jsonFlag = "json"

// addJSONFlag gives cmd the --json flag that printResult obeys.
func addJSONFlag(cmd *cobra.Command) {
	cmd.Flags().Bool(jsonFlag, false, "print the result as JSON")
}

// wantsJSON reports whether --json was given.
func wantsJSON(cmd *cobra.Command) bool {
	on, err := cmd.Flags().GetBool(jsonFlag)
	return err == nil && on
}

// printResult writes to standard output: result under --json, otherwise what text writes.
func printResult[T any](cmd *cobra.Command, result T, text func(w io.Writer) error) error {
	if !wantsJSON(cmd) {
		return text(cmd.OutOrStdout())
	}
	enc := json.NewEncoder(cmd.OutOrStdout())
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(result)
}

// printNothing is the text result of a command that is silent when it succeeds.
func printNothing(io.Writer) error { return nil }

// printColumns writes text with its tab-separated cells lined up.
func printColumns(w io.Writer, text string) error {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(columns, text); err != nil {
		return err
	}
	return columns.Flush()
}

// countOf returns text such as "1 run" or "1,024 runs".
func countOf[N int | int64](n N, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(n), noun, "")
}

func sizeOf(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }
