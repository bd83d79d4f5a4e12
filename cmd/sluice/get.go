package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/admin"
	"github.com/sluice/sluice/cmd/internal/records"
	"github.com/sluice/sluice/db"
)

func newGetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get DIR KEY",
		Short: "Print a key's value",
		Long: `Print a key's value, or fail if the key is missing.

A pipe or a file gets the exact bytes, with no newline added. On a terminal,
a value that is not plain text is shown in quotes, with escapes.`,
		Example: `  sluice get ./store user:42
  sluice get ./store logo > logo.png
  sluice get ./store 00ff --hex`,
		Args:              wantArgs(2, 2),
		ValidArgsFunction: completeArgs(dirArg),
	}
	flags, encodings := addStoreFlags(cmd), addEncodingFlags(cmd)
	asCounter := cmd.Flags().Bool("counter", false, "print the number that \"sluice add\" keeps in the value")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		key, err := encodings.key.decodeArg(args[1])
		if err != nil {
			return err
		}
		var rec admin.Record
		err = flags.read(cmd, args[0], func(store admin.Store) (err error) {
			rec, err = store.Lookup(cmd.Context(), key)
			return err
		})
		switch out := cmd.OutOrStdout(); {
		case errors.Is(err, db.ErrNotFound):
			return fmt.Errorf("key %.80q not found", args[1])
		case err != nil:
			return err
		case *asCounter: // A number is JSON too.
			_, err := fmt.Fprintln(out, counterIn(rec.Value))
			return err
		case wantsJSON(cmd):
			w := records.NewWriter(out, records.JSONLines)
			return errors.Join(w.Write(records.Record(rec)), w.Finish())
		default:
			return printValue(out, rec.Value, encodings.value, isTerminal(out))
		}
	}
	return cmd
}

// counterIn reads a value as DB.Add does.
func counterIn(value []byte) int64 {
	var padded [8]byte
	copy(padded[:], value)
	return int64(binary.LittleEndian.Uint64(padded[:]))
}

func printValue(w io.Writer, value []byte, e byteEncoding, onTerminal bool) error {
	switch {
	case e == asText && !onTerminal:
	case e == asText && isPrintable(value, "\t\n"):
		value = append(bytes.TrimSuffix(value, []byte("\n")), '\n')
	default:
		value = append(e.appendLine(nil, value), '\n')
	}
	_, err := w.Write(value)
	return err
}
