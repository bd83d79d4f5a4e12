package study

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs/emulate"
	"github.com/sluice/sluice/ycsb"
)

// Experiment names one part of the study.
type Experiment string

// The experiments.
const (
	Limiter     Experiment = "limiter"     // five limiter modes on Load and A to F
	Compression Experiment = "compression" // three compressions on three data sets
	Volumes     Experiment = "volumes"     // one budget split over one, two and four volumes
)

// Experiments lists them in the order in which they run.
var Experiments = []Experiment{Limiter, Compression, Volumes}

// The scaled-down study.
const (
	// ScaledRecords makes a Load last a few seconds on PL0.
	ScaledRecords = 500_000
	// ScaledDuration spans several of the slowest limiter's refills, which come a second apart.
	ScaledDuration = 4 * time.Second
)

const (
	recordBytes = ycsb.KeyBytes + ycsb.DefaultValueBytes

	// minRecords fills enough blocks for a size on disk to mean something.
	minRecords = 1000
	// minMemoryBytes leaves the engine room for its buffers at the smallest scales.
	minMemoryBytes = 16 << 20
	// spaceFactor allows for a full merge, which holds its input and its output, and for the log.
	spaceFactor = 2.5
	// compressedShare is what ZSTD leaves of the default data set, rounded up.
	compressedShare = 0.5
)

// Settings says what to measure, and where.
type Settings struct {
	Experiments []Experiment `json:"experiments"`

	Records    int64         `json:"records"`
	Operations int64         `json:"operations"`  // of each workload but Load; 0 is no limit
	Duration   time.Duration `json:"duration_ns"` // of each workload but Load; 0 is no limit
	Threads    int           `json:"threads"`
	Seed       uint64        `json:"seed"`

	Dir      string           `json:"dir"`               // the stores go in a new directory under it
	Profile  *emulate.Profile `json:"profile,omitempty"` // the volume to emulate; nil measures the one under Dir
	Budget   ratelimit.Budget `json:"budget"`
	Buffered bool             `json:"buffered"` // go through the page cache
}

// MemoryBytes returns each store's memory: as much for each record as the paper's cache.
func (s Settings) MemoryBytes() int64 {
	return max(minMemoryBytes, s.Records*(paperCacheBytes/PaperRecords))
}

// spaceNeeded returns the most bytes that the study's stores take at once.
func (s Settings) spaceNeeded() float64 {
	bytes := spaceFactor * recordBytes * float64(s.Records)
	if slices.Contains(s.Experiments, Compression) {
		return bytes
	}
	return bytes * compressedShare
}

// Validate reports the first setting that cannot run.
func (s Settings) Validate() error {
	for _, e := range s.Experiments {
		if !slices.Contains(Experiments, e) {
			return fmt.Errorf("unknown experiment %q: want one of %v", e, Experiments)
		}
	}
	switch {
	case len(s.Experiments) == 0:
		return fmt.Errorf("no experiment: want one of %v", Experiments)
	case s.Records < minRecords:
		return fmt.Errorf("%d records are too few: want at least %d", s.Records, minRecords)
	case s.Duration < 0, s.Operations < 0, s.Duration == 0 && s.Operations == 0:
		return errors.New("a workload needs a positive duration or number of operations")
	case s.Budget.BytesPerSec <= 0 || s.Budget.IOPS < mostVolumes:
		return fmt.Errorf("the budget is %q, but the study needs both of the volume's rates, as in 180MB/s,5000iops", s.Budget)
	case s.Profile == nil && slices.Contains(s.Experiments, Volumes):
		return errors.New("the volumes experiment splits an emulated volume, and cannot run on a real one")
	}
	return s.workload(loadName, defaultDataSet).Validate()
}

// Workloads beside YCSB's lettered ones.
const (
	loadName   = "Load"
	insertName = "Insert" // adds records to a loaded store
)

// workload returns the named workload at this study's scale.
func (s Settings) workload(name, dataSet string) ycsb.Workload {
	standard := name
	if name == insertName {
		standard = loadName
	}
	w, err := ycsb.Standard(standard)
	if err != nil {
		panic(err) // The names are this package's own.
	}
	w.Name, w.Load = name, name == loadName
	w.Records, w.Threads, w.Seed, w.Data.Name = s.Records, s.Threads, s.Seed, dataSet
	if !w.Load {
		w.Operations, w.Duration = s.Operations, s.Duration
	}
	return w
}
