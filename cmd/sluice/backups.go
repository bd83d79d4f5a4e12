package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/backups"
)

func newBackupsCommand() *cobra.Command {
	cmd := newGroupCommand("backups", "List, verify and prune the backups at a URL")
	cmd.AddCommand(newListCommand(), newVerifyCommand(), newPruneCommand(), newDeleteBackupsCommand())
	return cmd
}

// onDestination completes a command whose first argument is a URL.
func onDestination(cmd *cobra.Command, work func(dest *backups.Destination, args []string) error) *cobra.Command {
	addJSONFlag(cmd)
	cmd.ValidArgsFunction = completeArgs()
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return useDestination(cmd, args[0], func(dest *backups.Destination) error { return work(dest, args[1:]) })
	}
	return cmd
}

func newListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list URL",
		Short: "List the complete backups, oldest first",
		Long: `List the complete backups, oldest first. Each size is that of the whole store, though backups
share tables. A backup that lacks a table, or in which damage has been found, is marked.`,
		Example: "  sluice backups list s3://my-bucket/orders",
		Args:    wantArgs(1, 1),
	}
	return onDestination(cmd, func(dest *backups.Destination, _ []string) error {
		list, err := dest.List(cmd.Context())
		if err != nil {
			return err
		}
		return printResult(cmd, list, func(w io.Writer) error { return printBackups(w, list) })
	})
}

func printBackups(w io.Writer, list []backups.Backup) error {
	if len(list) == 0 {
		_, err := fmt.Fprintln(w, "No backups")
		return err
	}
	var table, damage strings.Builder
	table.WriteString("NAME\tTIME\tSIZE\tSTORE\tSOURCE\n")
	for _, b := range list {
		size := sizeOf(b.Bytes)
		if b.Damage != "" {
			size = "DAMAGED"
			fmt.Fprintln(&damage, b.Damage)
		}
		fmt.Fprintf(&table, "%s\t%s\t%s\t%s\t%s\n", b.Name, b.Time.Format(time.RFC3339), size, b.StoreID, b.Source)
	}
	return printColumns(w, table.String()+damage.String())
}

func newVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify URL",
		Short: "Read a backup and verify it, without restoring it",
		Long: `Download a backup and verify every byte, writing no store. It takes the latest, unless --name or
--at chooses another. The exit status is 1 if there is damage. The next backup uploads a damaged
table again if the store still has it, which mends this one too.`,
		Example: "  sluice backups verify s3://my-bucket/orders",
		Args:    wantArgs(1, 1),
	}
	choice := addChoiceFlags(cmd)
	var opts backups.Options
	addParallelFlag(cmd, &opts)
	return onDestination(cmd, func(dest *backups.Destination, _ []string) error {
		name, err := choice.backupName(cmd, dest)
		if err != nil {
			return err
		}
		stop := showTransfer(cmd, "Verifying", &opts)
		err = dest.Verify(cmd.Context(), name, opts)
		stop()
		if err != nil {
			return err
		}
		result := struct {
			Name string `json:"name"`
		}{name}
		return printResult(cmd, result, func(w io.Writer) error {
			_, err := fmt.Fprintln(w, "Verified", name)
			return err
		})
	})
}

func newPruneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prune URL",
		Short: "Remove old backups, by count or by age",
		Long: `Remove old backups, and the tables that only they need. Given both flags, a backup goes only if
both allow it. Each store's backups are counted apart, and its newest sound one always stays.
It is safe beside a backup that is being written, and safe to interrupt.`,
		Example: `  sluice backups prune s3://my-bucket/orders --keep 7
  sluice backups prune s3://my-bucket/orders --keep 3 --older-than 30d --dry-run`,
		Args: wantArgs(1, 1),
	}
	var policy backups.Policy
	cmd.Flags().IntVar(&policy.Keep, "keep", 0, "spare this many of the newest backups")
	addTextFlag(cmd, (*age)(&policy.OlderThan), "older-than", "age", "spare the backups younger than this, such as 36h or 30d")
	cmd.MarkFlagsOneRequired("keep", "older-than")
	dryRun := cmd.Flags().Bool("dry-run", false, "list the backups that would go, and remove nothing")
	return onDestination(cmd, func(dest *backups.Destination, _ []string) error {
		if cmd.Flags().Changed("keep") && policy.Keep < 1 {
			return usagef(`--keep must be at least 1; "sluice backups delete" removes any backup`)
		}
		if !*dryRun {
			pruned, err := dest.Prune(cmd.Context(), policy)
			return printPruned(cmd, pruned, err)
		}
		list, err := dest.List(cmd.Context())
		if err != nil {
			return err
		}
		expired := policy.Expired(list, time.Now())
		return printResult(cmd, expired, func(w io.Writer) error { return printBackups(w, expired) })
	})
}

func newDeleteBackupsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "delete URL NAME...",
		Short:   "Remove backups by name",
		Long:    "Remove backups by name, even the last of a store, and the tables that only they need.",
		Example: "  sluice backups delete s3://my-bucket/orders 20270104-180000-3fa9c1d20b7e",
		Args:    wantArgs(2, math.MaxInt),
	}
	return onDestination(cmd, func(dest *backups.Destination, names []string) error {
		pruned, err := dest.Delete(cmd.Context(), names...)
		return printPruned(cmd, pruned, err)
	})
}

// printPruned also says what was removed before a failure.
func printPruned(cmd *cobra.Command, pruned backups.Pruned, failure error) error {
	if failure != nil && len(pruned.Backups) == 0 {
		return failure
	}
	return errors.Join(failure, printResult(cmd, pruned, func(w io.Writer) error {
		var text strings.Builder
		for _, name := range pruned.Backups {
			fmt.Fprintln(&text, "Removed", name)
		}
		_, err := fmt.Fprintf(w, "%sFreed %s (%s)\n", &text, countOf(pruned.Files, "file"), sizeOf(pruned.Bytes))
		return err
	}))
}
