package main

import (
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/sluice/sluice/bench/engine"
	"github.com/sluice/sluice/bench/report"
	"github.com/sluice/sluice/bench/result"
	"github.com/sluice/sluice/bench/shape"
	"github.com/sluice/sluice/ycsb"
	"github.com/sluice/sluice/ycsb/dataset"
)

// The phases beside ycsb's standard ones.
const (
	load      = "Load"
	durable   = "Durable"   // durable inserts
	overwrite = "Overwrite" // updates of uniformly chosen records
	uniform   = "Uniform"   // reads of uniformly chosen records, after the store is closed and opened again
	uniformC  = "UniformC"  // the same reads, on the open store
	durableA  = "DurableA"  // A, with durable updates
	settle    = "Settle"    // no requests: wait for background work to end
)

var (
	standardPhases = slices.Concat(ycsb.StandardNames, []string{durable})
	allPhases      = slices.Concat(standardPhases, []string{overwrite, uniform, uniformC, durableA, settle})
)

const (
	standardRecords = 2_000_000
	standardSeconds = 25
	standardMemory  = "296MiB"
	largeRecords    = 12_000_000
	// shapeStoreTimes the memory is the size of a shape's store, before compression.
	shapeStoreTimes = 10
	// overwriteLength is in phase times: enough to replace every record a few times.
	overwriteLength = 3
	// fixedLoadShare of the best peer's throughput is a load that a peer should sustain.
	fixedLoadShare = 0.8
	// seed gives every engine the same requests.
	seed = 1
)

// sourceSizes average about 1 KiB, so that the store is as large as in the standard run.
var sourceSizes = dataset.Sizes{Min: 64, Max: 4096}

// A plan is a named run: its phases, and how it differs from the standard one.
type plan struct {
	name, about string
	phases      []string
	engines     []string // those of them that are in the build; nil is all
	records     int64    // 0 is standardRecords
	threads     int      // 0 is ycsb.DefaultThreads
	seconds     float64  // of a phase; 0 is standardSeconds
	memory      string   // "" is standardMemory
	budget      string   // "" is pl0
	pageCache   bool     // every engine may use the page cache
	fixedLoad   bool
	shapes      bool // each phase is a shape, on a store of its own
	adjust      func(*ycsb.Workload) error
	chart       []report.Metric // nil is throughput and P99.9
}

// The peers with the best geometric mean in the standard run, and those that suit small values.
var (
	bestEngines  = []string{"sluice", "rocksdb-universal", "pebble-zstd"}
	shapeEngines = []string{"sluice", "rocksdb-lz4", "rocksdb-rowcache", "rocksdb-universal", "pebble-snappy", "pebble-zstd"}
)

var plans = []plan{
	{name: "standard", about: "YCSB Load and A to F, then durable inserts", phases: standardPhases},
	{
		name: "spare-memory", about: "Every engine may use the page cache, and the machine has room for the store",
		phases:  slices.Concat(ycsb.StandardNames, []string{uniform}),
		engines: []string{"sluice", "rocksdb-lz4", "rocksdb-universal", "pebble-snappy"},
		seconds: 20, pageCache: true,
	},
	{
		name: "large", about: "The standard phases on six times the data", phases: standardPhases,
		engines: bestEngines, records: largeRecords, seconds: 20,
	},
	{
		name: "large-scan", about: "Short scans straight after a large Load", phases: []string{load, "E"},
		engines: bestEngines, records: largeRecords, seconds: 30,
	},
	{
		name: "shapes", about: "Six shapes of real programs, with no page cache", phases: shape.Names(), shapes: true,
		engines: shapeEngines, memory: "64MiB", seconds: 16,
	},
	{
		name: "shapes-spare-memory", about: "Six shapes of real programs, with the page cache", phases: shape.Names(), shapes: true,
		engines: shapeEngines, memory: "64MiB", seconds: 16, pageCache: true,
	},
	{
		name: compareRun, about: "Sluice beside Pebble on YCSB, with no page cache", phases: standardPhases,
		engines: []string{"sluice", "pebble-snappy", "pebble-zstd"}, records: standardRecords / 4, memory: "74MiB", seconds: 6,
	},
	{
		name: "overwrite", about: "Sustained overwrites of uniformly chosen records", phases: []string{load, overwrite},
		chart: []report.Metric{report.Throughput, report.PeakDisk},
	},
	{
		name: "small", about: "100-byte values", phases: []string{load, "A", "C", "E"}, records: 12_000_000,
		adjust: func(w *ycsb.Workload) error { w.Data.Sizes = dataset.Fixed(100); return nil },
	},
	{
		name: "many-clients", about: "48 clients, 420-byte values that compress little, and scarce IOPS",
		phases: []string{load, uniformC, durableA, "E", "B"}, engines: bestEngines,
		records: 4_000_000, threads: 48, budget: "240MB/s,3500iops",
		adjust: func(w *ycsb.Workload) error { w.Data.Name, w.Data.Sizes = "low", dataset.Fixed(420); return nil },
	},
	{name: "gp3", about: "A baseline gp3 volume, whose refill window is a second", phases: []string{load, "A", "C"}, budget: "gp3"},
	{name: "gp3-5000", about: "A gp3 volume with 5,000 IOPS", phases: []string{load, "A", "C"}, budget: "130MB/s,5000iops"},
	{
		name: "fixed-load", about: "Workload A at a fixed rate straight after Load", phases: []string{load, "A"}, fixedLoad: true,
		chart: []report.Metric{report.P99, report.P999},
	},
	{
		name: "settle", about: "The background work that Load leaves behind", phases: []string{load, settle},
		chart: []report.Metric{report.Elapsed, report.Disk},
	},
	{
		name: "random", about: "The standard phases on incompressible values", phases: standardPhases,
		adjust: func(w *ycsb.Workload) error { w.Data.Name = "random"; return nil },
	},
	{
		name: "uniform", about: "The standard phases with uniformly chosen keys", phases: standardPhases,
		adjust: func(w *ycsb.Workload) error { w.Distribution = ycsb.Uniform; return nil },
	},
	{
		name: "source", about: "The standard phases on Go source text, in values of 64 to 4,096 bytes", phases: standardPhases,
		adjust: func(w *ycsb.Workload) (err error) {
			w.Data.Sizes = sourceSizes
			w.Data.Files, err = goSourceFiles()
			return err
		},
	},
}

func findPlan(name string) (plan, error) {
	var names []string
	for _, p := range plans {
		if p.name == name {
			return p, nil
		}
		names = append(names, p.name)
	}
	return plan{}, fmt.Errorf("unknown run %q: choose from %s", name, strings.Join(names, ", "))
}

// selectEngines returns the named engines, or with no names the plan's own.
func (p plan) selectEngines(names []string) ([]engine.Engine, error) {
	if len(names) > 0 {
		return engine.Select(names)
	}
	if p.engines == nil {
		return engine.All, nil
	}
	notInPlan := func(e engine.Engine) bool { return !slices.Contains(p.engines, e.Name) }
	return slices.DeleteFunc(slices.Clone(engine.All), notInPlan), nil
}

// parsePhases returns the named phases as they are spelt here, behind the Load that YCSB needs.
func (p plan) parsePhases(names []string) ([]string, error) {
	phases, known := []string{load}, allPhases
	if p.shapes {
		phases, known = nil, shape.Names()
	}
	for _, name := range names {
		i := slices.IndexFunc(known, func(phase string) bool { return strings.EqualFold(phase, name) })
		if i < 0 {
			return nil, fmt.Errorf("unknown phase %q: choose from %s", name, strings.Join(known, ", "))
		}
		if !slices.Contains(phases, known[i]) {
			phases = append(phases, known[i])
		}
	}
	return phases, nil
}

// reads reports whether a phase reads records.
func reads(phase string) bool {
	return !slices.Contains([]string{load, durable, overwrite, settle}, phase)
}

// workload returns the requests of any phase but Settle.
func (p plan) workload(phase string, s result.Settings) (ycsb.Workload, error) {
	base := phase
	if !slices.Contains(ycsb.StandardNames, phase) {
		base = "A"
	}
	w, err := ycsb.Standard(base)
	if err != nil {
		return w, err
	}
	w.Name, w.Seed, w.Records, w.Threads = phase, seed, s.Records, s.Threads
	if !w.Load {
		w.Duration, w.Target = s.PhaseTime, s.Rate
	}
	switch phase {
	case durable:
		w.Mix, w.Durable = ycsb.Mix{ycsb.Insert: 1}, true
	case overwrite:
		w.Mix, w.Distribution = ycsb.Mix{ycsb.Update: 1}, ycsb.Uniform
		w.Duration *= overwriteLength
	case durableA:
		w.Durable = true
	case uniform, uniformC:
		w.Mix, w.Distribution = ycsb.Mix{ycsb.Read: 1}, ycsb.Uniform
	}
	if p.adjust != nil {
		if err := p.adjust(&w); err != nil {
			return w, err
		}
	}
	return w, w.Validate()
}

// goSourceFiles lists the .go files of the Go installation.
var goSourceFiles = sync.OnceValues(func() (files []string, err error) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return nil, fmt.Errorf("find the Go installation: %w", err)
	}
	// The final slash follows src where it is a link, as in Debian.
	err = filepath.WalkDir(strings.TrimSpace(string(root))+"/src/", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && filepath.Ext(path) == ".go" {
			files = append(files, path)
		}
		return err
	})
	return files, err
})
