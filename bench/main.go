package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/bench/engine"
	"github.com/sluice/sluice/bench/report"
	"github.com/sluice/sluice/bench/result"
	"github.com/sluice/sluice/bench/shape"
)

// jobCommand is the hidden command that a child process runs.
const jobCommand = "job"

func main() {
	if err := newCommand().ExecuteContext(context.Background()); err != nil {
		os.Exit(1)
	}
}

func newCommand() *cobra.Command {
	root := &cobra.Command{
		Use: "bench", Short: "Compare Sluice with RocksDB, Pebble and Badger",
		SilenceUsage: true, CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.AddCommand(newCallsCommands()...)
	root.AddCommand(newCompareCommand(), newRunCommand(), &cobra.Command{
		Use: "report DIR", Short: "Turn the results saved in DIR into DIR/report.md and SVG charts", Args: cobra.ExactArgs(1),
		RunE: func(c *cobra.Command, args []string) error { return writeReport(args[0], c.OutOrStdout()) },
	}, &cobra.Command{
		Use: jobCommand, Hidden: true,
		RunE: func(c *cobra.Command, _ []string) error { return serveJob(c.Context(), os.Stdin, os.Stdout) },
	})
	return root
}

func newRunCommand() *cobra.Command {
	var f runFlags
	help := "Measure engines in a directory. The runs are:\n"
	for _, p := range plans {
		help += fmt.Sprintf("\n  %-20s %s", p.name, p.about)
	}
	c := &cobra.Command{
		Use: "run DIR RUN...", Short: "Measure engines in a directory", Long: help, Args: cobra.MinimumNArgs(2),
		RunE: func(c *cobra.Command, args []string) error {
			ctx, stop := interruptible(c.Context())
			defer stop()
			f.dir = args[0]
			return f.run(ctx, args[1:], c.OutOrStdout())
		},
	}
	f.addCommonFlags(c)
	flags := c.Flags()
	flags.StringSliceVar(&f.engines, "engines", nil, "instead of the run's own: all, peers, a product, or any of "+strings.Join(engine.Names(engine.All), ", "))
	flags.StringSliceVar(&f.phases, "phases", nil, "instead of the run's own, after Load: any of "+strings.Join(allPhases[1:], ", ")+
		"; or for shapes, any of "+strings.Join(shape.Names(), ", "))
	flags.Int64Var(&f.rate, "rate", 0, "operations a second for fixed-load (default 80% of the best peer's A in the saved standard run)")
	flags.StringVar(&f.profileDir, "cpuprofile", "", "write a CPU profile of each phase to this `directory`")
	return c
}

// addCommonFlags adds those that "run" and "compare" share.
func (f *runFlags) addCommonFlags(c *cobra.Command) {
	flags := c.Flags()
	flags.StringVar(&f.out, "out", "results", "save results in this `directory`, replacing those of the same run and engine")
	flags.Float64Var(&f.seconds, "seconds", 0, "length of each phase but Load (default: the run's own)")
	flags.Int64Var(&f.records, "records", 0, "records to load (default: the run's own)")
	flags.IntVar(&f.threads, "threads", 0, "client goroutines (default: the run's own)")
	flags.StringVar(&f.memory, "memory", "", "each engine's memory for caches and memtables, such as 296MiB (default: the run's own)")
	flags.StringVar(&f.budget, "budget", "", "the volume's budget, such as gp3 or 250MB/s,6000iops (default: an emulated volume's own; elsewhere Sluice learns it)")
	flags.StringVar(&f.emulate, "emulate", "", "emulate a volume with this `profile` in the process, such as pl0 or gp3; for Sluice and Pebble only")
}

func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
}

// writeReport renders every run that is saved in dir.
func writeReport(dir string, out io.Writer) error {
	var page strings.Builder
	for _, p := range plans {
		trials, err := result.Load(dir, p.name)
		if err != nil {
			return err
		}
		run := report.NewRun(p.name, p.about, trials)
		if run.Empty() {
			continue
		}
		chart, err := run.Chart(p.chart)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, p.name+".svg"), chart, 0o644); err != nil {
			return err
		}
		page.WriteString(run.Markdown(p.name + ".svg"))
	}
	if page.Len() == 0 {
		return fmt.Errorf("no results in %s: make some with bench run", dir)
	}
	path, err := filepath.Abs(filepath.Join(dir, "report.md"))
	if err != nil {
		return err
	}
	if err := os.WriteFile(path, []byte(report.Preamble+page.String()), 0o644); err != nil {
		return err
	}
	_, err = fmt.Fprintln(out, path)
	return err
}
