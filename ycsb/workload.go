package ycsb

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/pingcap/go-ycsb/pkg/prop"

	"github.com/sluice/sluice/ycsb/dataset"
)

// The case study's client count and record size.
const (
	DefaultThreads    = 20
	DefaultValueBytes = 1024
)

const (
	// maxThreads bounds the memory of the per-thread histograms to about 1 GiB.
	maxThreads = 4096
	// maxRecords keeps record numbers exact in the generators' floating point.
	maxRecords = 1 << 50
)

// Kind is a kind of operation.
type Kind int

// The kinds of operation.
const (
	Read Kind = iota
	Update
	Insert
	Scan
	ReadModifyWrite
	kindCount
)

var kindNames = [kindCount]string{"READ", "UPDATE", "INSERT", "SCAN", "READ_MODIFY_WRITE"}

// String returns the name that go-ycsb prints.
func (k Kind) String() string { return kindNames[k] }

// MarshalText returns k's name.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText reads a name.
func (k *Kind) UnmarshalText(text []byte) error {
	i := slices.Index(kindNames[:], string(text))
	if i < 0 {
		return fmt.Errorf("unknown kind of operation %q", text)
	}
	*k = Kind(i)
	return nil
}

// Mix holds the weight of each Kind. The weights need not add up to one.
type Mix [kindCount]float64

// Data says where values come from. A run must use the Data that its records were loaded with.
type Data struct {
	Name  string   // one of dataset.Names
	Files []string // if any, values are cut from these files and directories instead
	Sizes dataset.Sizes
}

func (d Data) open() (*dataset.Set, error) {
	if len(d.Files) > 0 {
		return dataset.FromFiles(d.Files, d.Sizes)
	}
	return dataset.Generate(d.Name, d.Sizes)
}

// A Workload describes one phase. Get one from Standard or Configure, then adjust it.
type Workload struct {
	Name string
	Load bool // insert records 0 to Records-1 and then sync; Mix and Operations are not used
	Mix  Mix

	Records    int64         // to load; in other phases, the least that the store holds
	Operations int64         // stop after this many; 0 is no limit
	Duration   time.Duration // start no operation after this long; 0 is no limit
	Threads    int
	Target     int64  // operations a second over all threads; 0 is as fast as possible
	Seed       uint64 // 0 draws one, which the Result reports
	Durable    bool   // whether each write waits until it is durable

	Data          Data
	OrderedKeys   bool // keys ascend with the record number instead of being spread
	Distribution  Distribution
	HotData       float64 // for Hotspot: this share of the records...
	HotOperations float64 // ...gets this share of the requests

	MinScan, MaxScan int          // records in a scan
	ScanLengths      Distribution // Uniform or Zipfian
}

// StandardNames lists the built-in workloads, in an order that lets them share
// a store: those that add records come last.
var StandardNames = []string{"Load", "A", "B", "C", "F", "D", "E"}

// Standard returns the workload with one of StandardNames, in either case and
// with or without the prefix "workload". The caller sets its length: Records
// for Load, and Operations or Duration for the others.
func Standard(name string) (Workload, error) {
	w := defaults()
	w.Name = strings.TrimPrefix(strings.ToUpper(name), "WORKLOAD")
	w.Distribution, w.MaxScan = Zipfian, 100
	switch w.Name {
	case "LOAD":
		w.Name, w.Load, w.Mix = "Load", true, Mix{Insert: 1}
	case "A":
		w.Mix = Mix{Read: 0.5, Update: 0.5}
	case "B":
		w.Mix = Mix{Read: 0.95, Update: 0.05}
	case "C":
		w.Mix = Mix{Read: 1}
	case "D":
		w.Mix, w.Distribution = Mix{Read: 0.95, Insert: 0.05}, Latest
	case "E":
		w.Mix = Mix{Scan: 0.95, Insert: 0.05}
	case "F":
		w.Mix = Mix{Read: 0.5, ReadModifyWrite: 0.5}
	default:
		return Workload{}, fmt.Errorf("unknown workload %q: choose Load or one of A to F", name)
	}
	return w, nil
}

// defaults makes the requests that go-ycsb makes when no property is set.
func defaults() Workload {
	return Workload{
		Name:          "custom",
		Mix:           Mix{Read: prop.ReadProportionDefault, Update: prop.UpdateProportionDefault},
		Threads:       DefaultThreads,
		Data:          Data{Name: "medium", Sizes: dataset.Fixed(DefaultValueBytes)},
		Distribution:  Distribution(prop.RequestDistributionDefault),
		HotData:       prop.HotspotDataFractionDefault,
		HotOperations: prop.HotspotOpnFractionDefault,
		MinScan:       int(prop.MinScanLengthDefault),
		MaxScan:       int(prop.MaxScanLengthDefault),
		ScanLengths:   Distribution(prop.ScanLengthDistributionDefault),
	}
}

// Validate reports the first setting that cannot run, by its property name.
// Run calls it too; call it earlier to fail before a store is opened.
func (w Workload) Validate() error {
	var weights float64
	for kind, weight := range w.Mix {
		if !(weight >= 0) || math.IsInf(weight, 1) {
			return fmt.Errorf("%s is %v: want a number, 0 or more", proportionNames[kind], weight)
		}
		weights += weight
	}
	switch {
	case w.Records < 0 || w.Operations < 0 || w.Duration < 0 || w.Target < 0:
		return errors.New("recordcount, operationcount, maxexecutiontime and target cannot be negative")
	case w.Records > maxRecords:
		return fmt.Errorf("recordcount is %d: want at most %d", w.Records, int64(maxRecords))
	case w.Threads < 1 || w.Threads > maxThreads:
		return fmt.Errorf("threadcount is %d: want 1 to %d", w.Threads, maxThreads)
	case w.Load && w.Records == 0:
		return errors.New("nothing to load: set recordcount")
	case !w.Load && w.Operations == 0 && w.Duration == 0:
		return errors.New("the run would never end: set operationcount or maxexecutiontime")
	case !w.Load && weights == 0:
		return errors.New("nothing to run: every proportion is 0")
	case !slices.Contains(distributions, w.Distribution):
		return fmt.Errorf("requestdistribution is %q: want one of %v", w.Distribution, distributions)
	case !(w.HotData > 0 && w.HotData < 1):
		return fmt.Errorf("hotspotdatafraction is %v: want more than 0 and less than 1", w.HotData)
	case !(w.HotOperations >= 0 && w.HotOperations <= 1):
		return fmt.Errorf("hotspotopnfraction is %v: want 0 to 1", w.HotOperations)
	case w.ScanLengths != Uniform && w.ScanLengths != Zipfian:
		return fmt.Errorf("scanlengthdistribution is %q: want uniform or zipfian", w.ScanLengths)
	case w.MinScan < 1 || w.MaxScan < w.MinScan:
		return fmt.Errorf("minscanlength is %d and maxscanlength %d: want 1 <= min <= max", w.MinScan, w.MaxScan)
	case len(w.Data.Files) == 0 && !slices.Contains(dataset.Names, w.Data.Name):
		return fmt.Errorf("dataset is %q: want one of %v", w.Data.Name, dataset.Names)
	}
	if err := w.Data.Sizes.Validate(); err != nil {
		return fmt.Errorf("fieldlength: %w", err)
	}
	return nil
}
