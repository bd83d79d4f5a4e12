package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/admin"
)

func newAddCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add DIR KEY DELTA",
		Short: "Add to a counter",
		Long: `Add a whole number to the counter under a key, in a closed store or a running one. The write
is durable when the command ends. "sluice get --counter" prints the total.

The counter is the value's first 8 bytes, little-endian, and a missing one is 0. Text is not
parsed: adding to a value such as "41" changes its bytes, and does not give "42".`,
		Example: `  sluice add ./store visits 1 --create
  sluice add ./store stock:7 -- -5
  sluice get ./store visits --counter`,
		Args:              wantArgs(3, 3),
		ValidArgsFunction: completeArgs(dirArg),
	}
	cmd.SetFlagErrorFunc(explainNegativeNumber)
	flags, encodings := addStoreFlags(cmd), addEncodingFlags(cmd)
	flags.addCreateFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		key, err := encodings.key.decodeArg(args[1])
		if err != nil {
			return err
		}
		delta, err := strconv.ParseInt(args[2], 10, 64)
		if err != nil {
			return usagef("DELTA is %.80q; want a whole number that fits in 64 bits", args[2])
		}
		add := func(store admin.Store) error { return store.Add(cmd.Context(), key, delta) }
		if err := flags.change(cmd, args[0], add); err != nil {
			return err
		}
		return printResult(cmd, struct {
			Delta int64 `json:"delta"`
		}{delta}, printNothing)
	}
	return cmd
}

// explainNegativeNumber adds advice to the error for an argument such as -5, which is read as a flag.
func explainNegativeNumber(_ *cobra.Command, err error) error {
	words := strings.Fields(err.Error())
	last := words[len(words)-1]
	if n, parseErr := strconv.ParseInt(last, 10, 64); parseErr == nil && n < 0 {
		return fmt.Errorf("put -- before a negative number, and after every flag: -- %s", last)
	}
	return err
}
