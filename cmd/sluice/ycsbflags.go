package main

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/emulate"
	"github.com/sluice/sluice/ycsb"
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
	profile      emulate.Profile
	options      db.Options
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
	addCompressionFlag(cmd, &f.options.Compression, defaultCompression)
	addMemoryFlag(cmd, &f.options.MemoryBytes)
	addCacheFlags(cmd, &f.options)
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

// storeOptions returns the options to open with, and the emulated volume if there is one.
func (f *ycsbFlags) storeOptions(cmd *cobra.Command) (opts db.Options, device *emulate.FS, err error) {
	opts = f.options
	if cmd.Flags().Changed("profile") {
		device = emulate.New(emulate.Unsynced(vfs.OS()), f.profile)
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
