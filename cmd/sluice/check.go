package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/admin"
	"github.com/sluice/sluice/db"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check DIR",
		Short: "Verify every file of a store",
		Long: `Verify every file of a store, and list any damage with the keys that it affects.
It changes nothing. The exit status is 1 if there is damage.`,
		Example:           "  sluice check ./store --budget gp3",
		Args:              wantArgs(1, 1),
		ValidArgsFunction: completeArgs(dirArg),
	}
	flags := addStoreFlags(cmd)
	addLiveFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		report, err := check(cmd, flags, args[0])
		switch {
		case len(report.Problems) > 0 && errors.Is(err, db.ErrCorrupt):
			err = fmt.Errorf(`%s is damaged; restore a backup, or save what is readable with "sluice repair"`, args[0])
		case err != nil:
			return err
		}
		return cmp.Or(printResult(cmd, report, func(w io.Writer) error {
			_, err := fmt.Fprintf(w, "%sChecked %s (%s, %s): %s\n", listProblems(report.Problems), countOf(report.Files, "file"),
				sizeOf(report.Bytes), countOf(report.Entries, "entry"), countOf(len(report.Problems), "problem"))
			return err
		}), err)
	}
	return cmd
}

// check does not open a closed store, since it must go on where Open would stop.
func check(cmd *cobra.Command, flags *storeFlags, dir string) (report db.CheckReport, err error) {
	live := func(store admin.Store) (err error) {
		defer watchStore(cmd, "Checking", store)()
		report, err = store.Check(cmd.Context())
		return err
	}
	closed := func() error {
		return explainOpen(cmd, dir, flags.onFiles(cmd, "Checking", dir, func(opts db.Options) (err error) {
			report, err = db.Check(cmd.Context(), dir, opts)
			return err
		}))
	}
	err = liveOrClosed(cmd, dir, live, closed)
	return report, err
}

func newRepairCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "repair DIR NEWDIR",
		Short: "Copy what is readable in a damaged store to a new one",
		Long: `Copy what is readable in a damaged store to a new one, and list what was lost.
DIR is left as it is. Keys listed as lost may be missing in NEWDIR, have an older
value, or be back though they were deleted.`,
		Example:           "  sluice repair ./store ./repaired",
		Args:              wantArgs(2, 2),
		ValidArgsFunction: completeArgs(dirArg, dirArg),
	}
	flags := addStoreFlags(cmd)
	addCompressionFlag(cmd, &flags.opts.Compression, "zstd")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var report db.RepairReport
		if err := flags.onFiles(cmd, "Repairing", args[0], func(opts db.Options) (err error) {
			report, err = db.Repair(cmd.Context(), args[0], args[1], opts)
			return err
		}); err != nil {
			return explainOpen(cmd, args[0], err)
		}
		return printResult(cmd, report, func(w io.Writer) error {
			_, err := fmt.Fprintf(w, "%sSaved %s in %s: %s\n", listProblems(report.Problems),
				countOf(report.Keys, "key"), args[1], countOf(len(report.Problems), "problem"))
			return err
		})
	}
	return cmd
}

func listProblems(problems []db.Problem) string {
	var text strings.Builder
	for _, p := range problems {
		fmt.Fprintln(&text, p)
	}
	return text.String()
}
