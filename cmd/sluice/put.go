package main

import (
	"encoding/hex"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/db"
)

func newPutCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "put DIR KEY [VALUE]",
		Short: "Set a key's value",
		Long:  "Set a key's value. The write is durable when the command ends.",
		Example: `  sluice put ./store user:42 Ada --create
  sluice put ./store logo --file logo.png
  sluice put ./store token:7 abc --ttl 24h
  sluice put ./store -- balance -5`,
		Args:              wantArgs(2, 3),
		ValidArgsFunction: completeArgs(dirArg),
	}
	flags, encodings := addStoreFlags(cmd), addEncodingFlags(cmd)
	flags.addCreateFlag(cmd)
	addCompressionFlag(cmd, &flags.opts.Compression, "zstd")
	file := cmd.Flags().String("file", "", "read the value from this `file`; - is standard input")
	ttl := cmd.Flags().Duration("ttl", 0, "expire the key after this long, such as 90s or 24h")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("ttl") && *ttl <= 0 {
			return usagef("--ttl must be positive")
		}
		key, err := encodings.key.decodeArg(args[1])
		if err != nil {
			return err
		}
		value, err := valueToPut(cmd, args[2:], *file, encodings.value)
		if err != nil {
			return err
		}
		if err := flags.write(cmd, args[0], func(store *db.DB) error {
			return store.Apply(cmd.Context(), putBatch(key, value, *ttl))
		}); err != nil {
			return err
		}
		return printResult(cmd, struct {
			KeyBytes   int `json:"key_bytes"`
			ValueBytes int `json:"value_bytes"`
		}{len(key), len(value)}, printNothing)
	}
	return cmd
}

func valueToPut(cmd *cobra.Command, args []string, file string, e byteEncoding) ([]byte, error) {
	if (len(args) > 0) == (file != "") {
		return nil, usagef("give either VALUE or --file")
	}
	if file == "" {
		return e.decodeArg(args[0])
	}
	in, err := openInput(cmd, file)
	if err != nil {
		return nil, err
	}
	defer in.close()
	// The limit keeps a wrong file from filling memory before the store can refuse it.
	limit := db.MaxValueBytes
	if e != asText {
		limit = hex.EncodedLen(limit) + len("\r\n")
	}
	text, err := io.ReadAll(io.LimitReader(in, int64(limit)+1))
	switch {
	case err != nil:
		return nil, err
	case len(text) > limit:
		return nil, fmt.Errorf("%s is %w: a value holds at most %s", in.name, db.ErrTooLarge, sizeOf(db.MaxValueBytes))
	}
	return e.decode(text)
}

func putBatch(key, value []byte, ttl time.Duration) *db.Batch {
	var b db.Batch
	if ttl > 0 {
		b.PutTTL(key, value, ttl)
	} else {
		b.Put(key, value)
	}
	return &b
}
