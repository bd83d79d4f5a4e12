package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/admin"
	"github.com/sluice/sluice/db"
)

func newBackupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup DIR BACKUP",
		Short: "Copy a store to a backup directory or a stream",
		Long: `Copy a store to the directory BACKUP. If that holds an earlier backup of the
store, only new files are copied. With - for BACKUP, write one stream to standard output.`,
		Example: `  sluice backup ./store /mnt/backups/store
  sluice backup ./store - > store.backup`,
		Args:              wantArgs(2, 2),
		ValidArgsFunction: completeArgs(dirArg, dirArg),
	}
	flags := addStoreFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if args[1] == standardStream {
			return backUpToStream(cmd, flags, args[0])
		}
		var info db.BackupInfo
		if err := flags.read(cmd, args[0], func(store admin.Store) (err error) {
			defer watchStore(cmd, "Backing up", store)()
			info, err = store.Backup(cmd.Context(), args[1])
			return err
		}); err != nil {
			return err
		}
		return printResult(cmd, info, func(w io.Writer) error {
			_, err := fmt.Fprintf(w, "Backed up %s (%s), copying %d (%s)\n",
				countOf(info.Files, "file"), sizeOf(info.Bytes), info.CopiedFiles, sizeOf(info.CopiedBytes))
			return err
		})
	}
	return cmd
}

func backUpToStream(cmd *cobra.Command, flags *storeFlags, dir string) error {
	switch {
	case wantsJSON(cmd):
		return usagef("--json and the backup both want standard output")
	case isTerminal(cmd.OutOrStdout()):
		return usagef("the backup would garble the terminal; send it to a file or a pipe")
	}
	return flags.read(cmd, dir, func(store admin.Store) error {
		return withOutputProgress(cmd, "Backing up", cmd.OutOrStdout(), func(out io.Writer) error {
			_, err := store.BackupTo(cmd.Context(), out)
			return err
		})
	})
}

func newRestoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore DIR BACKUP",
		Short: "Make a new store from a backup",
		Long: `Make a new store in DIR from a backup, verifying it on the way. BACKUP is a backup
directory, a file that holds a stream, or - for standard input. No store is overwritten.`,
		Example: `  sluice restore ./store /mnt/backups/store
  sluice restore ./store - < store.backup`,
		Args:              wantArgs(2, 2),
		ValidArgsFunction: completeArgs(dirArg, fileArg),
	}
	flags := addOneVolumeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir, backup := args[0], args[1]
		if err := restore(cmd, flags, dir, backup); err != nil {
			return err
		}
		return printResult(cmd, struct {
			Dir string `json:"dir"`
		}{dir}, func(w io.Writer) error {
			_, err := fmt.Fprintln(w, "Restored", dir)
			return err
		})
	}
	return cmd
}

func restore(cmd *cobra.Command, flags *storeFlags, dir, backup string) error {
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
