package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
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
  sluice import ./store sales.csv --key shop --key day --row json
  sluice import ./store log.tsv --no-header --key 3 --row csv
  gzip -dc dump.tsv.gz | sluice import ./store -`,
		Args:              wantArgs(2, 2),
		ValidArgsFunction: completeArgs(dirArg, fileArg),
	}
	flags, encodings := addStoreFlags(cmd), addEncodingFlags(cmd)
	flags.addCreateFlag(cmd)
	addCompressionFlag(cmd, &flags.opts.Compression, "zstd")
	opts := addReadFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := opts.Validate(); err != nil {
			return usageError{err}
		}
		if opts.Row != "" && encodings.value != asText {
			return usagef("--row stores text: give --key-encoding if only the keys are in %s", encodings.value)
		}
		opts.Format = cmp.Or(opts.Format, records.FormatOf(args[1]))
		in, err := openInput(cmd, args[1])
		if err != nil {
			return err
		}
		defer in.close()
		var done importTally
		defer func() { _ = done.repeats.Close() }() // It holds nothing of the store's.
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
		return done.print(cmd)
	}
	return cmd
}

func addReadFlags(cmd *cobra.Command) *records.ReadOptions {
	opts := new(records.ReadOptions)
	addFormatFlag(cmd, &opts.Format, "its contents")
	cmd.Flags().StringArrayVar(&opts.Keys, "key", nil, "`name` of the column or field that holds keys; repeat it to join several (default \"key\")")
	cmd.Flags().StringVar(&opts.KeySeparator, "key-separator", ":", "`text` between the parts of a key")
	cmd.Flags().StringVar(&opts.Value, "value", "", "`name` of the column or field that holds values (default \"value\")")
	addTextFlag(cmd, &opts.Row, "row", "form", "store the whole row or object as the value, as json or csv", string(records.RowAsJSON), string(records.RowAsCSV))
	cmd.Flags().BoolVar(&opts.NoHeader, "no-header", false, "the first row is data; --key and --value then take column numbers (default 1 and 2)")
	cmd.Flags().StringSliceVar(&opts.Columns, "columns", nil, "`names` for the columns of a file with no header")
	cmd.Flags().Func("delimiter", "the `character` between cells, or tab (default: as the file shows)", func(text string) (err error) {
		opts.Delimiter, err = parseDelimiter(text)
		return err
	})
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
	return opts
}

func parseDelimiter(text string) (byte, error) {
	if text == "tab" || text == `\t` {
		return '\t', nil
	}
	if len(text) != 1 || text[0] >= utf8.RuneSelf || strings.ContainsAny(text, "\x00\"\r\n") {
		return 0, errors.New("want one ASCII character, such as ';', or tab")
	}
	return text[0], nil
}

// importTally is the result of an import.
type importTally struct {
	transfer
	Replaced *int64 `json:"replaced"` // by a later record of the file; nil if they could not be counted
	repeats  records.RepeatCounter
}

func (t *importTally) print(cmd *cobra.Command) error {
	line := fmt.Sprintf("Imported %s (%s)", countOf(t.Records, "record"), sizeOf(t.Bytes))
	replaced, err := t.repeats.Count()
	if err != nil { // The records are stored, so the command has not failed.
		cmd.PrintErrf("cannot tell how many records repeat a key: %v\n", err)
	} else {
		t.Replaced = &replaced
	}
	if replaced > 0 {
		line += fmt.Sprintf("; later records with the same key replaced %s, leaving %s", humanize.Comma(replaced), countOf(t.Records-replaced, "key"))
	}
	return printResult(cmd, t, func(w io.Writer) error {
		_, err := fmt.Fprintln(w, line)
		return err
	})
}

func ingestRecord(to *db.Ingester, rec records.Record, encodings *encodingFlags, done *importTally) (err error) {
	if rec.Key, err = encodings.key.decode(rec.Key); err != nil {
		return err
	}
	if rec.Value, err = encodings.value.decode(rec.Value); err != nil {
		return err
	}
	done.count(rec)
	done.repeats.Add(rec.Key)
	return to.PutUntil(rec.Key, rec.Value, rec.Deadline)
}
