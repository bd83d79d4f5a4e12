package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// Kinds of argument, by what the shell offers for them.
const (
	dirArg  = cobra.ShellCompDirectiveFilterDirs
	fileArg = cobra.ShellCompDirectiveDefault
)

// completeArgs says what the leading arguments are. For the rest the shell offers nothing.
func completeArgs(kinds ...cobra.ShellCompDirective) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(args) < len(kinds) {
			return nil, kinds[len(args)]
		}
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
}

// wantArgs checks the number of arguments, and shows the command's form if it is wrong.
func wantArgs(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		firstArg := strings.Fields(cmd.Use)[1]
		switch {
		case len(args) < least:
			return fmt.Errorf("too few arguments; want %s", cmd.Use)
		case len(args) > most:
			return fmt.Errorf("unexpected argument %q; want %s", args[most], cmd.Use)
		case args[0] == "":
			return errors.New(firstArg + " is empty")
		case firstArg == "DIR" && isURL(args[0]):
			return fmt.Errorf("the store's directory comes first, not a URL; want %s", cmd.Use)
		}
		return nil
	}
}
