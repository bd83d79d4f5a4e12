package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/internal/advise"
	"github.com/sluice/sluice/ratelimit"
)

func newAdviseCommand() *cobra.Command {
	var (
		options advise.Options
		paid    ratelimit.Budget
		only    string
	)
	cmd := &cobra.Command{
		Use:   "advise FILE|DIR",
		Short: "Say which budget binds, and what volume a load needs",
		Long: `Say which budget binds, how much of what is paid for goes unused, the cheapest AWS gp3
settings that carry the load, and whether memory, a local disk or IOPS is the cheapest next step.

FILE is the output of "sluice ycsb --json", a study's results.json, or a running store's db.Stats
saved as JSON. With "-" it is read from standard input. Given a store's directory, it judges the load
since the program that serves the store opened it.`,
		Example: "  sluice ycsb run bench B --target 8000 --json | sluice advise -\n  sluice advise stats.json --headroom 0.3 --price-iops 0.006",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := options.Validate(); err != nil {
				return usageError{err}
			}
			loads, err := readLoads(cmd, args[0])
			if err != nil {
				return err
			}
			var all []advise.Advice
			for _, l := range loads {
				if strings.Contains(l.Name, only) {
					all = append(all, advise.Advise(withPaidBudget(l, paid), options))
				}
			}
			if len(all) == 0 {
				return usagef("no load has %q in its name; the first is called %q", only, loads[0].Name)
			}
			return printResult(cmd, all, func(w io.Writer) error { return advise.WriteText(w, all, options) })
		},
	}
	flags, list := cmd.Flags(), advise.DefaultPrices
	addTextFlag(cmd, &paid, "budget", "budget", `what you pay for now, as in "gp3" or "250MiB/s,6000iops" (default: the budget in FILE)`)
	flags.StringVar(&only, "load", "", "advise only on the volumes or study phases with this `text` in their name")
	flags.Float64Var(&options.Headroom, "headroom", advise.DefaultHeadroom, "`share` of the recommended rates to leave unused")
	flags.Float64Var(&options.Prices.GiB, "price-gib", list.GiB, "monthly `price` of a GiB")
	flags.Float64Var(&options.Prices.IOPS, "price-iops", list.IOPS, "monthly `price` of each IOPS above 3,000")
	flags.Float64Var(&options.Prices.MiBPerSec, "price-throughput", list.MiBPerSec, "monthly `price` of each MiB/s above 125")
	flags.Float64Var(&options.Prices.MemoryGiB, "price-memory", list.MemoryGiB, "monthly `price` of a GiB of memory")
	flags.Float64Var(&options.Prices.LocalDiskGiB, "price-local-disk", list.LocalDiskGiB, "monthly `price` of a GiB of local disk")
	addJSONFlag(cmd)
	return cmd
}

func readLoads(cmd *cobra.Command, path string) ([]advise.Load, error) {
	in, name := cmd.InOrStdin(), "standard input"
	if isDirectory(path) {
		stats, err := statsAsJSON(cmd, path)
		if err != nil {
			return nil, err
		}
		in, name = stats, path
	} else if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		in, name = file, path
	}
	loads, err := advise.Read(in)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return loads, nil
}

// withPaidBudget returns l with the rates that paid states in place of its own.
func withPaidBudget(l advise.Load, paid ratelimit.Budget) advise.Load {
	l.Budget.IOPS = cmp.Or(paid.IOPS, l.Budget.IOPS)
	l.Budget.BytesPerSec = cmp.Or(paid.BytesPerSec, l.Budget.BytesPerSec)
	l.Learned = l.Learned && (paid.IOPS == 0 || paid.BytesPerSec == 0)
	return l
}
