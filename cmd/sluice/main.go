// Sluice runs the case study and benchmarks, measures volumes, and works on the data in a store.
//
// Results go to standard output, progress and errors to standard error. The
// exit status is 0 when done, 1 on failure and 2 on wrong usage.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/backups"
)

// commands lists the subcommands in the order that help shows them.
var commands = []func() *cobra.Command{
	newStudyCommand,
	newYCSBCommand,
	newProbeCommand,
	newAdviseCommand,
	newGetCommand,
	newPutCommand,
	newAddCommand,
	newDeleteCommand,
	newScanCommand,
	newImportCommand,
	newExportCommand,
	newSizeCommand,
	newStatsCommand,
	newTopCommand,
	newBudgetCommand,
	newCheckCommand,
	newRepairCommand,
	newCompactCommand,
	newCheckpointCommand,
	newBackupCommand,
	newRestoreCommand,
	newBackupsCommand,
	newVersionCommand,
}

const (
	exitDone = iota
	exitFailed
	exitUsage
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // The first signal asks for clean-up; a second one kills.
	os.Exit(run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// run executes one command line and returns its exit status.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(append([]string{}, args...)) // Given nil, cobra would read os.Args.
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)

	started := false
	onStart(root, func() { started = true })
	cmd, err := root.ExecuteContextC(ctx)

	switch {
	case err == nil:
		return exitDone
	case !started || errors.As(err, new(usageError)):
		_, _ = fmt.Fprintf(stderr, "%s: %v (see \"%[1]s --help\")\n", cmd.CommandPath(), printable(err, args))
		return exitUsage
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		err = errors.New("interrupted")
	}
	_, _ = fmt.Fprintf(stderr, "%s: %v\n", cmd.CommandPath(), printable(err, args))
	return exitFailed
}

// printable keeps the credentials of a URL out of a message that quotes the command line.
func printable(err error, args []string) string {
	if slices.ContainsFunc(args, isURL) {
		return backups.Redact(err.Error())
	}
	return err.Error()
}

func newRootCommand() *cobra.Command {
	root := newGroupCommand("sluice", "An embedded key-value store for cloud block volumes")
	root.SilenceErrors = true
	root.SilenceUsage = true
	for _, newCommand := range commands {
		root.AddCommand(newCommand())
	}
	return root
}

func init() { cobra.EnableCommandSorting = false }

// newGroupCommand returns a command that only holds others. Unlike cobra's
// default, it treats an unknown subcommand as wrong usage at any depth.
func newGroupCommand(name, short string) *cobra.Command {
	return &cobra.Command{
		Use:                        name,
		Short:                      short,
		SuggestionsMinimumDistance: 2,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				return fmt.Errorf("unknown command %q; the nearest is %q", args[0], near[0])
			}
			return fmt.Errorf("unknown command %q", args[0])
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
}

// onStart calls started when cmd or a command under it begins its work. Every
// error before that moment comes from the command line.
func onStart(cmd *cobra.Command, started func()) {
	if work := cmd.RunE; work != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			started()
			return work(cmd, args)
		}
	}
	for _, sub := range cmd.Commands() {
		onStart(sub, started)
	}
}

// usageError is a mistake in the command line that a command finds by itself.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// usagef returns an error that ends the program with the status for wrong usage.
func usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}
