package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/sluice/sluice/cmd/internal/records"
	"github.com/sluice/sluice/db"
)

func newImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import DIR FILE",
		Short: "Add the records of a CSV, TSV, JSON Lines or binary file",
		Long: `Add the records of a CSV, TSV, JSON Lines or binary file; - is standard input.

The file may be in any order and larger than memory. Its records replace those
with the same keys, and where it repeats a key the last one wins. The import is
one durable step: if it fails or is interrupted, the store is as it was.`,
		Example: `  sluice import ./store users.csv --create
  sluice import ./store orders.jsonl --key id --value total
  gzip -dc dump.tsv.gz | sluice import ./store -`,
		Args:              wantArgs(2, 2),
		ValidArgsFunction: completeArgs(dirArg, fileArg),
	}
	flags, encodings := addStoreFlags(cmd), addEncodingFlags(cmd)
	flags.addCreateFlag(cmd)
	addCompressionFlag(cmd, &flags.opts.Compression, "zstd")
	opts := addReadFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		opts.Format = cmp.Or(opts.Format, records.FormatOf(args[1]))
		in, err := openInput(cmd, args[1])
		if err != nil {
			return err
		}
		defer in.close()
		var done transfer
		var summary records.Summary
		if err := flags.write(cmd, args[0], func(store *db.DB) error {
			bar := startProgress(cmd, "Importing", in.size, inBytes)
			defer func() { bar.stop() }()
			return store.Ingest(cmd.Context(), db.IngestOptions{Unsorted: true}, func(to *db.Ingester) (err error) {
				summary, err = records.Read(io.TeeReader(in, bar), *opts, func(rec records.Record) error {
					return ingestRecord(to, rec, encodings, &done)
				})
				if err != nil {
					return fmt.Errorf("%s: %w", in.name, err)
				}
				bar.stop()
				bar = startProgress(cmd, "Sorting and writing", 0, inPercent)
				return nil
			})
		}); err != nil {
			return err
		}
		if summary.TitleLines > 0 {
			cmd.PrintErrf("%s: skipped %s above the header\n", in.name, countOf(summary.TitleLines, "line"))
		}
		return done.print(cmd, "Imported")
	}
	return cmd
}

func addReadFlags(cmd *cobra.Command) *records.ReadOptions {
	opts := new(records.ReadOptions)
	addFormatFlag(cmd, &opts.Format, "its contents")
	cmd.Flags().StringVar(&opts.Key, "key", records.KeyField, "`name` of the column or field that holds keys")
	cmd.Flags().StringVar(&opts.Value, "value", records.ValueField, "`name` of the column or field that holds values")
	cmd.Flags().BoolVar(&opts.NoHeader, "no-header", false, "every row is a key and a value")
	cmd.Flags().BoolVar(&opts.NoQuotes, "no-quotes", false, "a quotation mark in a cell is an ordinary character")
	cmd.Flags().Func("charset", "`name` of the text's encoding, such as windows-1252 (default utf-8)", func(name string) (err error) {
		if opts.Charset, err = htmlindex.Get(name); err != nil {
			return errors.New("want an encoding such as windows-1252, shift_jis or utf-16le")
		}
		if opts.Charset == unicode.UTF8 {
			opts.Charset = nil // Its decoder would replace the bad bytes that Read reports.
		}
		return nil
	})
	completeFlag(cmd, "charset", "utf-8", "utf-16le", "windows-1252", "macintosh", "shift_jis", "gbk")
	cmd.MarkFlagsMutuallyExclusive("no-header", "key")
	cmd.MarkFlagsMutuallyExclusive("no-header", "value")
	return opts
}

func ingestRecord(to *db.Ingester, rec records.Record, encodings *encodingFlags, done *transfer) (err error) {
	if rec.Key, err = encodings.key.decode(rec.Key); err != nil {
		return err
	}
	if rec.Value, err = encodings.value.decode(rec.Value); err != nil {
		return err
	}
	done.count(rec)
	return to.PutUntil(rec.Key, rec.Value, rec.Deadline)
}
