package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/vfs/emulate"
	"github.com/sluice/sluice/ycsb"
	"github.com/sluice/sluice/ycsb/dataset"
	"github.com/sluice/sluice/ycsb/sluicestore"
)

// ycsbOutput is what --json prints.
type ycsbOutput struct {
	Results []ycsb.Result        `json:"results"`
	Stats   db.Stats             `json:"stats"`
	Device  *emulate.DeviceStats `json:"device,omitempty"` // the emulated volume's own count
}

func newYCSBCommand() *cobra.Command {
	cmd := newGroupCommand("ycsb", "Benchmark a store with the YCSB workloads")
	cmd.AddCommand(newYCSBLoadCommand(), newYCSBRunCommand())
	return cmd
}

func newYCSBLoadCommand() *cobra.Command {
	var f ycsbFlags
	cmd := &cobra.Command{
		Use:               "load DIR",
		Short:             "Fill a new store with records",
		Example:           "  sluice ycsb load /mnt/data/bench --budget gp3\n  sluice ycsb load bench --profile pl0 --records 2000000 --dataset high",
		Args:              wantArgs(1, 1),
		ValidArgsFunction: completeArgs(dirArg),
		RunE:              func(cmd *cobra.Command, args []string) error { return f.load(cmd, args[0]) },
	}
	cmd.Flags().Int64("records", defaultYCSBRecords, "records to load")
	cmd.Flags().String("dataset", "medium", "the `name` of the values' data set: "+strings.Join(dataset.Names, ", "))
	completeFlag(cmd, "dataset", dataset.Names...)
	cmd.Flags().StringArrayVar(&f.dataFiles, "data-file", nil, "cut the values from this file or directory instead (`path`; may be repeated)")
	cmd.MarkFlagsMutuallyExclusive("dataset", "data-file")
	f.add(cmd, "zstd")
	return cmd
}

func newYCSBRunCommand() *cobra.Command {
	var f ycsbFlags
	cmd := &cobra.Command{
		Use:   "run DIR [WORKLOAD...]",
		Short: "Run workloads on a loaded store",
		Long: `Run the standard workloads A to F, one after another, or the one that -P and -p describe.

The store remembers how it was loaded: its record count, data set, value size, key order and
compression need not be repeated. Every value read is verified.`,
		Example: "  sluice ycsb run bench A --profile pl0\n  sluice ycsb run /mnt/data/bench A B C --duration 1m\n  sluice ycsb run bench -P workload.properties --target 5000",
		Args:    wantArgs(1, math.MaxInt),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return nil, cobra.ShellCompDirectiveFilterDirs
			}
			return ycsb.StandardNames[1:], cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0], args[1:]) },
	}
	cmd.Flags().Int64("operations", 0, "stop each workload after this many operations")
	cmd.Flags().DurationVar(&f.duration, "duration", 0, fmt.Sprintf("stop each workload after this long (default %v, if nothing else ends it)", defaultYCSBDuration))
	f.add(cmd, "as loaded")
	return cmd
}

func (f *ycsbFlags) load(cmd *cobra.Command, dir string) error {
	w, err := f.workload(cmd, "Load")
	if err != nil {
		return err
	}
	loaded, err := newLoadRecord(w, f.options.Compression)
	if err != nil {
		return err
	}
	f.options.Create = true
	return f.benchmark(cmd, dir, loaded, []ycsb.Workload{w})
}

func (f *ycsbFlags) run(cmd *cobra.Command, dir string, names []string) error {
	if len(names) == 0 {
		if len(f.files)+len(f.pairs) == 0 {
			return usagef("name a workload, A to F, or describe one with -P")
		}
		names = []string{""}
	}
	var workloads []ycsb.Workload
	for _, name := range names {
		w, err := f.workload(cmd, name)
		if err != nil {
			return err
		}
		if w.Load {
			return usagef(`use "sluice ycsb load" to load`)
		}
		workloads = append(workloads, w)
	}
	loaded, err := readLoadRecord(cmd, dir, f.options.Budget)
	if err != nil {
		return err
	}
	for i := range workloads {
		if err := loaded.adopt(&workloads[i], f.pairs); err != nil {
			return usageError{err}
		}
	}
	if !cmd.Flags().Changed("compression") {
		f.options.Compression = loaded.Compression
	}
	return f.benchmark(cmd, dir, loaded, workloads)
}

// benchmark runs the workloads on the store in dir, and prints their results.
func (f *ycsbFlags) benchmark(cmd *cobra.Command, dir string, loaded loadRecord, workloads []ycsb.Workload) (err error) {
	ctx := cmd.Context()
	opts, device, err := f.storeOptions(cmd)
	if err != nil {
		return err
	}
	store, err := db.Open(ctx, dir, opts)
	if err != nil {
		return explainOpen(cmd, dir, err)
	}
	defer func() { err = cmp.Or(err, store.Close()) }()
	if opts.Create { // Keep a load away from real data, and from the records of another load.
		if empty, err := isEmpty(ctx, store); !empty {
			return cmp.Or(err, fmt.Errorf("the store in %s already holds data: load into a new directory", dir))
		}
	}

	var out ycsbOutput
	driver := ycsb.Driver{Store: sluicestore.New(store), Records: loaded.Records}
	out.Results, err = runWorkloads(cmd, &driver, workloads)
	if driver.Records != loaded.Records { // Also after an interruption: the count is of records with no gap.
		loaded.Records = driver.Records
		err = cmp.Or(err, loaded.save(context.WithoutCancel(ctx), store))
	}
	out.Stats = store.Stats()
	if device != nil {
		out.Device = new(device.Stats())
	}
	if len(out.Results) == 0 {
		return err
	}
	return errors.Join(err, printResult(cmd, out, out.writeText))
}

// runWorkloads returns the results of those that finished.
func runWorkloads(cmd *cobra.Command, driver *ycsb.Driver, workloads []ycsb.Workload) (results []ycsb.Result, err error) {
	for _, w := range workloads {
		bar := startProgress(cmd, w.Name, progressSteps, inPercent)
		driver.Progress = func(p ycsb.Progress) {
			bar.setLabel(fmt.Sprintf("%s: %s operations", w.Name, humanize.Comma(p.Operations)))
			bar.setFraction(p.Fraction)
		}
		result, err := driver.Run(cmd.Context(), w)
		bar.stop()
		if err != nil {
			return results, err
		}
		results = append(results, result)
	}
	return results, nil
}

func (o ycsbOutput) writeText(w io.Writer) error {
	var b strings.Builder
	for _, r := range o.Results {
		fmt.Fprintf(&b, "Workload %s, seed %d, %s records\n%s", r.Workload, r.Seed, humanize.Comma(r.Records), r.Summary())
	}
	used := o.Stats.Volumes[0].IO.Total()
	fmt.Fprintf(&b, "Volume: %s operations, %s read, %s written", humanize.Comma(used.Ops),
		humanize.Bytes(uint64(used.ReadBytes)), humanize.Bytes(uint64(used.WriteBytes)))
	if o.Device != nil {
		fmt.Fprintf(&b, ", %s requests throttled (emulated)", humanize.Comma(o.Device.Throttled))
	}
	_, err := fmt.Fprintln(w, b.String())
	return err
}
