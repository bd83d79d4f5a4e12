package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/internal/records"
)

// transfer is the result of an import or an export.
type transfer struct {
	Records int64 `json:"records"`
	Bytes   int64 `json:"bytes"` // of keys and values
}

func (t *transfer) count(rec records.Record) {
	t.Records++
	t.Bytes += int64(len(rec.Key) + len(rec.Value))
}

func (t transfer) print(cmd *cobra.Command, verb string) error {
	return printResult(cmd, t, func(w io.Writer) error {
		_, err := fmt.Fprintf(w, "%s %s (%s)\n", verb, countOf(t.Records, "record"), sizeOf(t.Bytes))
		return err
	})
}

func addFormatFlag(cmd *cobra.Command, format *records.Format, otherwise string) {
	var names []string
	for _, f := range records.Formats {
		names = append(names, string(f))
	}
	addTextFlag(cmd, format, "format", "name", "csv, tsv, jsonl or binary (default: by FILE's extension, or else "+otherwise+")", names...)
}
