package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/admin"
	"github.com/sluice/sluice/backups"
	"github.com/sluice/sluice/db"
)

func newBackupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup DIR BACKUP",
		Short: "Copy a store to object storage, a directory or a stream",
		Long: `Copy a store, running or closed, to BACKUP, which is one of:

  a URL        s3://, gs://, azblob:// or file://. It keeps every backup; see "sluice backups"
  a directory  It keeps the latest backup only
  -            One stream, to standard output

To a URL or a directory, only the tables that it lacks are copied. A backup is complete
or absent, and one that was interrupted resumes when it is run again.`,
		Example: `  sluice backup ./store 's3://my-bucket/orders?region=eu-west-1'
  sluice backup ./store /mnt/backups/store
  sluice backup ./store - > store.backup`,
		Args:              wantArgs(2, 2),
		ValidArgsFunction: completeArgs(dirArg, dirArg),
	}
	flags := addStoreFlags(cmd)
	addLiveFlag(cmd)
	var opts backups.Options
	cmd.Flags().StringVar(&opts.Source, sourceFlag, "", "`name` of the history that the backup joins (default: the store's directory)")
	addParallelFlag(cmd, &opts)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if isURL(args[1]) {
			return backUpToURL(cmd, flags, args[0], args[1], opts)
		}
		if err := refuseURLFlags(cmd); err != nil {
			return err
		}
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

func backUpToURL(cmd *cobra.Command, flags *storeFlags, dir, url string, opts backups.Options) error {
	var result backups.Result
	upload := func(dest *backups.Destination, store admin.Store) error {
		defer showTransfer(cmd, "Backing up", &opts)()
		image, err := store.Image(cmd.Context())
		if err != nil {
			return err
		}
		result, err = dest.Upload(cmd.Context(), image, opts)
		return cmp.Or(err, image.Close())
	}
	if err := useDestination(cmd, url, func(dest *backups.Destination) error {
		return flags.read(cmd, dir, func(store admin.Store) error { return upload(dest, store) })
	}); err != nil {
		return err
	}
	return printResult(cmd, result, func(w io.Writer) error {
		_, err := fmt.Fprintf(w, "Backed up %s (%s) as %s, copying %d (%s)\n",
			countOf(result.Files, "file"), sizeOf(result.Bytes), result.Name, result.CopiedFiles, sizeOf(result.CopiedBytes))
		return err
	})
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
