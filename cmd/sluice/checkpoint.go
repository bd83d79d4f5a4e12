package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/admin"
)

func newCheckpointCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "checkpoint DIR NEWDIR",
		Short: "Make a second store that shares this one's tables",
		Long: `Make an independent store in NEWDIR, which must be absent or empty, with every write so far.
On the same file system it takes a hard link for each table, and almost no time or space.
It shares the disk with the original, so it is no backup.`,
		Example:           "  sluice checkpoint ./store ./store-monday",
		Args:              wantArgs(2, 2),
		ValidArgsFunction: completeArgs(dirArg, dirArg),
	}
	flags := addStoreFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if isURL(args[1]) {
			return usagef(`NEWDIR must be a directory; for a URL use "sluice backup"`)
		}
		if err := flags.read(cmd, args[0], func(store admin.Store) error {
			defer watchStore(cmd, "Copying", store)()
			return store.Checkpoint(cmd.Context(), args[1])
		}); err != nil {
			return err
		}
		return printResult(cmd, newDirResult{Dir: args[1]}, func(w io.Writer) error {
			_, err := fmt.Fprintln(w, "Made the checkpoint", args[1])
			return err
		})
	}
	return cmd
}

// newDirResult is the result of a command that makes a store.
type newDirResult struct {
	Dir    string `json:"dir"`
	Backup string `json:"backup,omitempty"` // its name, if it came from object storage
}
