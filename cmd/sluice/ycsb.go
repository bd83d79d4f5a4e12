package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/ycsb"
	"github.com/sluice/sluice/ycsb/dataset"
	"github.com/sluice/sluice/ycsb/sluicestore"
)

// The length of a benchmark that sets none: long enough to outgrow the default memory.
const (
	defaultYCSBRecords  = 1_000_000
	defaultYCSBDuration = 30 * time.Second
)

// propertyFlags maps each flag that is short for a property to that property.
var propertyFlags = map[string]string{
	"records": "recordcount", "operations": "operationcount", "threads": "threadcount",
	"target": "target", "seed": "seed", "durable": "durable", "dataset": "dataset",
}

type ycsbFlags struct {
	files, pairs []string
	dataFiles    []string
	duration     time.Duration
	profile      vfs.Profile
	options      db.Options
}

// ycsbOutput is what --json prints.
type ycsbOutput struct {
	Results []ycsb.Result    `json:"results"`
	Stats   db.Stats         `json:"stats"`
	Device  *vfs.DeviceStats `json:"device,omitempty"` // the emulated volume's own count
}

func newYCSBCommand() *cobra.Command {
	cmd := newGroupCommand("ycsb", "Benchmark a store with the YCSB workloads")
	cmd.AddCommand(newYCSBLoadCommand(), newYCSBRunCommand())
	return cmd
}

func newYCSBLoadCommand() *cobra.Command {
	var f ycsbFlags
	cmd := &cobra.Command{
		Use:     "load DIR",
		Short:   "Fill a new store with records",
		Example: "  sluice ycsb load /mnt/data/bench --budget gp3\n  sluice ycsb load bench --profile pl0 --records 2000000 --dataset high",
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return f.load(cmd, args[0]) },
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
		Args:    cobra.MinimumNArgs(1),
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

// add adds the flags that load and run share.
func (f *ycsbFlags) add(cmd *cobra.Command, defaultCompression string) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.files, "property-file", "P", nil, "read properties from this `file`; may be repeated")
	flags.StringArrayVarP(&f.pairs, "property", "p", nil, "set one property, as `key=value`; may be repeated")
	flags.Int("threads", ycsb.DefaultThreads, "concurrent clients")
	flags.Int64("target", 0, "operations a second to aim for (default: as many as possible)")
	flags.Uint64("seed", 0, "seed of the requests (default: a random one)")
	flags.Bool("durable", false, "make each write wait until it is durable")

	addProfileFlag(cmd, &f.profile, "emulate this volume over DIR, and default to its budget")
	addBudgetFlag(cmd, &f.options.Budget)
	var modes []string
	for _, m := range ratelimit.Modes {
		modes = append(modes, m.String())
	}
	addTextFlag(cmd, &f.options.Limiter.Mode, "limiter", "mode", "one of "+strings.Join(modes, ", ")+" (default paced)", modes...)
	flags.Float64Var(&f.options.Limiter.Margin, "margin", 0, "fraction of the budget to leave unused (default: 0.02 for paced, otherwise 0.1)")
	addTextFlag(cmd, &f.options.Compression, "compression", "name", "zstd, lz4 or none (default: "+defaultCompression+")", "zstd", "lz4", "none")
	addSizeFlag(cmd, &f.options.MemoryBytes, "memory", "the store's memory (default 256MiB)")
	addJSONFlag(cmd)
}

// workload returns the named workload under the properties, and over those the flags.
func (f *ycsbFlags) workload(cmd *cobra.Command, name string) (ycsb.Workload, error) {
	pairs := slices.Clone(f.pairs)
	for flag, property := range propertyFlags {
		if cmd.Flags().Changed(flag) {
			pairs = append(pairs, property+"="+cmd.Flag(flag).Value.String())
		}
	}
	w, err := ycsb.Configure(name, f.files, pairs)
	if err != nil {
		return w, usageError{err}
	}
	w.Duration = cmp.Or(f.duration, w.Duration)
	if len(f.dataFiles) > 0 {
		w.Data.Files = f.dataFiles
	}
	if w.Load && !cmd.Flags().Changed("records") {
		w.Records = cmp.Or(w.Records, defaultYCSBRecords)
	} else if !w.Load && w.Operations == 0 {
		w.Duration = cmp.Or(w.Duration, defaultYCSBDuration)
	}
	if err := w.Validate(); err != nil {
		return w, usageError{err}
	}
	return w, nil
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
	loaded, err := readLoadRecord(cmd.Context(), dir, f.options.Budget)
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

// storeOptions returns the options to open with, and the emulated volume if there is one.
func (f *ycsbFlags) storeOptions(cmd *cobra.Command) (opts db.Options, device *vfs.Emulated, err error) {
	opts = f.options
	if cmd.Flags().Changed("profile") {
		device = vfs.Emulate(vfs.Unsynced(vfs.OS()), f.profile)
		opts.FS = device
		if !cmd.Flags().Changed("budget") {
			opts.Budget = f.profile.Budget()
		}
	}
	if mode := opts.Limiter.Mode; mode != ratelimit.Paced && mode != ratelimit.None && opts.Budget == (ratelimit.Budget{}) {
		return opts, nil, usagef("--limiter %s does not learn a budget: give --budget or --profile", mode)
	}
	if err := opts.Limiter.Validate(); err != nil {
		return opts, nil, usageError{err}
	}
	return opts, device, nil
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
		return err
	}
	defer func() { err = cmp.Or(err, store.Close()) }()
	if opts.Create {
		if err := requireEmpty(ctx, store, dir); err != nil {
			return err
		}
	}

	var out ycsbOutput
	driver := ycsb.Driver{Store: sluicestore.New(store), Records: loaded.Records}
	out.Results, err = runWorkloads(cmd, &driver, workloads)
	if driver.Records != loaded.Records { // Also after an interruption: the count is of records with no gap.
		loaded.Records = driver.Records
		err = cmp.Or(err, loaded.save(context.WithoutCancel(ctx), store))
	}
	if out.Stats = store.Stats(); device != nil {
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
