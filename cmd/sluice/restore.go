package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/backups"
	"github.com/sluice/sluice/db"
)

func newRestoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore DIR BACKUP",
		Short: "Make a new store from a backup",
		Long: `Make a new store in DIR from a backup, verifying it on the way. No store is overwritten.
BACKUP is a URL, a backup directory, a file that holds a stream, or - for standard input.

From a URL it takes the latest backup, unless --name or --at chooses another. If such
a restore is interrupted, run it again: it keeps the tables that have arrived.`,
		Example: `  sluice restore ./store s3://my-bucket/orders
  sluice restore ./store s3://my-bucket/orders --at 2027-01-04T18:00:00Z
  sluice restore ./store /mnt/backups/store
  sluice restore ./store - < store.backup`,
		Args:              wantArgs(2, 2),
		ValidArgsFunction: completeArgs(dirArg, fileArg),
	}
	flags, choice := addOneVolumeFlags(cmd), addChoiceFlags(cmd)
	var opts backups.Options
	addParallelFlag(cmd, &opts)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		dir, backup := args[0], args[1]
		result := newDirResult{Dir: dir}
		if isURL(backup) {
			result.Backup, err = restoreFromURL(cmd, flags, dir, backup, choice, opts)
		} else {
			err = restoreFromFiles(cmd, flags, dir, backup)
		}
		if err != nil {
			return err
		}
		return printResult(cmd, result, func(w io.Writer) error {
			from := ""
			if result.Backup != "" {
				from = " from " + result.Backup
			}
			_, err := fmt.Fprintf(w, "Restored %s%s\n", dir, from)
			return err
		})
	}
	return cmd
}

func restoreFromURL(cmd *cobra.Command, flags *storeFlags, dir, url string, choice *choiceFlags, opts backups.Options) (name string, err error) {
	err = useDestination(cmd, url, func(dest *backups.Destination) (err error) {
		if name, err = choice.backupName(cmd, dest); err != nil {
			return err
		}
		defer showTransfer(cmd, "Restoring", &opts)()
		return dest.Restore(cmd.Context(), name, dir, flags.options(cmd), opts)
	})
	return name, err
}

func restoreFromFiles(cmd *cobra.Command, flags *storeFlags, dir, backup string) error {
	if err := refuseURLFlags(cmd); err != nil {
		return err
	}
	if isDirectory(backup) {
		return flags.onFiles(cmd, "Restoring", backup, func(opts db.Options) error {
			return db.Restore(cmd.Context(), backup, dir, opts)
		})
	}
	in, err := openInput(cmd, backup)
	if err != nil {
		return err
	}
	defer in.close()
	bar := startProgress(cmd, "Restoring", in.size, inBytes)
	defer bar.stop()
	return db.RestoreFrom(cmd.Context(), io.TeeReader(in, bar), dir, flags.options(cmd))
}
