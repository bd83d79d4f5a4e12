package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/bench/calls"
	"github.com/sluice/sluice/bench/engine"
	"github.com/sluice/sluice/bench/meter"
	"github.com/sluice/sluice/ratelimit"
)

// callsJobCommand is the hidden command that times one engine's calls on one store.
const callsJobCommand = "calls-job"

// callsFlags are the flags of "bench calls".
type callsFlags struct {
	job         calls.Job // all but the engine and the store
	engines     []string
	out, budget string
}

func newCallsCommands() []*cobra.Command {
	var f callsFlags
	measure := &cobra.Command{
		Use: "calls DIR", Short: "Time every call of Sluice beside Pebble's equivalent", Args: cobra.ExactArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			ctx, stop := interruptible(c.Context())
			defer stop()
			f.job.Dir = args[0]
			return f.run(ctx, c.OutOrStdout(), c.ErrOrStderr())
		},
	}
	flags := measure.Flags()
	flags.StringVar(&f.out, "out", "results/calls", "save results in this `directory`, replacing those of the same engine and cell")
	flags.StringSliceVar(&f.engines, "engines", []string{"sluice", "pebble-snappy", "pebble-zstd"}, "sluice, or any of Pebble's settings")
	flags.StringVar(&f.job.Only, "only", "", "time only the cells whose STORE/CALL matches this `regexp`")
	flags.DurationVar(&f.job.CellTime, "cell", 400*time.Millisecond, "how long a call is repeated")
	flags.Float64Var(&f.job.Scale, "scale", 1, "multiply each store's data, but not its memory, by this")
	flags.StringVar(&f.budget, "budget", "pl0", "the volume's budget, as told to Sluice")
	flags.StringVar(&f.job.ProfileDir, "cpuprofile", "", "write a CPU profile of each cell to this `directory`")

	return []*cobra.Command{measure, {
		Use: "calls-report DIR [LARGER]", Args: cobra.RangeArgs(1, 2),
		Short: "Print the calls saved in DIR, or how their cost grows from DIR to a run at a larger --scale",
		RunE:  func(c *cobra.Command, args []string) error { return printCalls(c.OutOrStdout(), args...) },
	}, {
		Use: callsJobCommand, Hidden: true,
		RunE: func(c *cobra.Command, _ []string) error {
			var j calls.Job
			if err := json.NewDecoder(os.Stdin).Decode(&j); err != nil {
				return fmt.Errorf("read the job: %w", err)
			}
			return j.Run(c.Context(), func(cell calls.Cell) error { return json.NewEncoder(os.Stdout).Encode(cell) })
		},
	}}
}

// run takes each engine through the chosen stores. A store that fails does not stop the others.
func (f callsFlags) run(ctx context.Context, out, progress io.Writer) error {
	engines, err := calls.Engines(f.engines)
	if err != nil {
		return err
	}
	only, err := regexp.Compile(f.job.Only)
	if err != nil {
		return fmt.Errorf("--only: %w", err)
	}
	stores := calls.Stores(only)
	if len(stores) == 0 {
		return fmt.Errorf("--only %q matches no cell", f.job.Only)
	}
	if err := f.completeJob(); err != nil {
		return err
	}
	saved, err := calls.Resume(f.out, f.job.Settings)
	if err != nil {
		return err
	}
	var failures error
	for _, e := range engines {
		for _, store := range stores {
			start := time.Now()
			cells, err := f.measure(ctx, e, store)
			if ctx.Err() != nil {
				return errors.New("interrupted")
			}
			if err != nil {
				failures = errors.Join(failures, fmt.Errorf("%s, %s: %w", e.Name, store, err))
			}
			if err := saved.Replace(e.Name, store, only, cells); err != nil {
				return errors.Join(failures, err)
			}
			if _, err := fmt.Fprintf(progress, "%-14s %-12s %2d cells in %.1f s\n", e.Name, store, len(cells), time.Since(start).Seconds()); err != nil {
				return errors.Join(failures, err)
			}
		}
	}
	return errors.Join(failures, printCalls(out, f.out))
}

// completeJob checks the flags, and makes the directories that they name.
func (f *callsFlags) completeJob() (err error) {
	if !(f.job.Scale > 0) || f.job.CellTime <= 0 {
		return errors.New("--scale and --cell must be positive")
	}
	if f.job.Budget, err = ratelimit.Parse(f.budget); err != nil {
		return fmt.Errorf("--budget: %w", err)
	}
	device, err := meter.FindDevice(f.job.Dir)
	if err != nil {
		return err
	}
	f.job.Device = device.Source
	return errors.Join(os.MkdirAll(f.out, 0o755), os.MkdirAll(cmp.Or(f.job.ProfileDir, f.out), 0o755))
}

func (f callsFlags) measure(ctx context.Context, e engine.Engine, store string) (cells []calls.Cell, err error) {
	j := f.job
	err = inScratchDir(f.job.Dir, e, func(dir string) error {
		j.Engine, j.Store, j.Dir = e.Name, store, dir
		return runChild(ctx, callsJobCommand, j, func(c calls.Cell) error {
			cells = append(cells, c)
			return nil
		})
	})
	return cells, err
}

// printCalls compares the engines in one directory of results, or the scales of two.
func printCalls(out io.Writer, dirs ...string) error {
	var results []calls.Results
	for _, dir := range dirs {
		r, err := calls.Load(dir)
		if err != nil {
			return err
		}
		if r.Empty() {
			return fmt.Errorf("no results in %s: make some with bench calls", dir)
		}
		results = append(results, r)
	}
	page := results[0].Comparison()
	if len(results) > 1 {
		page = results[0].Growth(results[1])
	}
	_, err := io.WriteString(out, page)
	return err
}
