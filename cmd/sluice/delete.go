package main

import (
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/db"
)

func newDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete DIR [KEY...]",
		Short: "Delete keys, or a range of them",
		Long: `Delete keys, or a range of them, in one durable step. A missing key is no error.

To see what a range holds first, give the same flags to "sluice scan".`,
		Example: `  sluice delete ./store user:42 user:43
  sluice delete ./store --prefix token:
  sluice delete ./store --start log:2030 --end log:2031`,
		Args:              wantArgs(1, math.MaxInt),
		ValidArgsFunction: completeArgs(dirArg),
	}
	flags, encodings, span := addStoreFlags(cmd), addEncodingFlags(cmd), addRangeFlags(cmd)
	all := cmd.Flags().Bool("all", false, "delete every key")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		keys := args[1:]
		if err := checkDeletion(cmd, len(keys) > 0, *all); err != nil {
			return err
		}
		var b db.Batch
		for _, arg := range keys {
			key, err := encodings.key.decodeArg(arg)
			if err != nil {
				return err
			}
			b.Delete(key)
		}
		if len(keys) == 0 {
			r, err := span.keyRange(encodings.key)
			if err != nil {
				return err
			}
			b.DeleteRange(r.Start, r.End)
		}
		if err := flags.write(cmd, args[0], func(store *db.DB) error { return store.Apply(cmd.Context(), &b) }); err != nil {
			return err
		}
		return printResult(cmd, struct {
			Keys  int  `json:"keys"`
			Range bool `json:"range"`
		}{len(keys), len(keys) == 0}, printNothing)
	}
	return cmd
}

// checkDeletion wants exactly one way of choosing keys. It refuses a blank
// bound, which is how an unset shell variable would come to delete everything.
func checkDeletion(cmd *cobra.Command, hasKeys, all bool) error {
	hasRange := false
	for _, name := range rangeFlagNames {
		flag := cmd.Flags().Lookup(name)
		if flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
			return usagef("--%s is blank; leave it out, or use --all to delete every key", name)
		}
		hasRange = hasRange || flag.Changed
	}
	ways := 0
	for _, chosen := range []bool{hasKeys, hasRange, all} {
		if chosen {
			ways++
		}
	}
	if ways != 1 {
		return usagef("give one of: keys, a range (--prefix, --start, --end) or --all")
	}
	return nil
}
