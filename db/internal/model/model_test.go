package model

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db/internal/pressure"
	"github.com/sluice/sluice/internal/keys"
)

var (
	sizes     = flag.String("sizes", "", "the sizes of store that TestSizes models, such as 6GB,1TB")
	only      = flag.String("workload", "", "the one workload to model, if not all")
	memory    = flag.String("memory", "1GiB", "MemoryBytes")
	bandwidth = flag.String("bandwidth", "1000MB", "the volume's bytes a second")
	iops      = flag.Int64("iops", 16_000, "the volume's operations a second")
)

// Each writes this many times the store's size.
var workloads = []struct {
	name string
	workload
	times float64
}{
	{"load", workload{}, 1},
	{"overwrite", workload{overwrites: true}, 1},
	{"time series", workload{timeSeries: true}, 2},
	{"scans", workload{overwrites: true, scans: true}, 0.25},
}

// measures is what is published of a run.
type measures struct {
	tableBytes  float64 // written
	flushes     int
	runSeconds  float64 // runs, summed over time
	mostRuns    int
	mostBytes   int64
	mostReserve int64
	longestStep float64
	saves       *saves // nil until the end of the run is near
}

func (s *store) noteFlush(bytes float64) { s.flushes, s.tableBytes = s.flushes+1, s.tableBytes+bytes }

func (s *store) noteStep(m *merge) {
	s.tableBytes += m.outputBytes
	s.longestStep = max(s.longestStep, s.seconds-m.began)
	s.mostBytes = max(s.mostBytes, s.bytes+int64(m.outputBytes))
}

func (s *store) noteTree(t *compaction.Tree, seconds float64) {
	s.runSeconds += float64(t.Runs()) * seconds
	s.mostRuns, s.mostBytes = max(s.mostRuns, t.Runs()), max(s.mostBytes, s.bytes)
	s.mostReserve = max(s.mostReserve, t.MergeRoom())
}

// getOperations returns the mean cost of getting a key that is there, with no block cached. It is one read of the
// block, one of a page of the filter and index of its run, and one for each run above whose filters are not in memory.
func (s *store) getOperations() float64 {
	const places = 64
	filtered := float64(pressure.FilteredBytes(s.bytes, s.bytes/recordBytes, s.memoryBytes))
	live := stretch{s.unexpired().from, endOfKeys}
	if s.timeSeries {
		live.to = s.lastFlushed
	}
	var total float64
	for i := range places {
		total += s.getOperationsAt(live.at((float64(i)+0.5)/places), filtered/float64(s.bytes))
	}
	return total / places
}

func (s *store) getOperationsAt(position uint64, filteredPart float64) (operations float64) {
	var densities []float64 // newest first
	var all float64
	for level := len(s.levels) - 1; level >= 0; level-- {
		if from, to := keys.Overlapping(s.levels[level], spanOf, stretch{position, position + 1}.span()); from < to {
			table := s.levels[level][from]
			density := float64(table.Bytes-s.trimmed[table.Num]) / stretchOf(table.Span).width()
			densities, all = append(densities, density), all+density
		}
	}
	operations = 1
	above := 0.0
	for _, density := range densities {
		if above+density > filteredPart*all {
			operations += 1 - above/all // unless the key was found above
		}
		above += density
	}
	return operations
}

// outcome is one row of the published table.
type outcome struct {
	writeAmplification, meanRuns, space, reserve float64
	manifestBytes                                int64 // for each flush, with the saves of merges
	mostRuns, endRuns                            int
	seconds, longestStep                         float64
	getAtEnd, getSettled                         float64
}

func drive(m machine, w workload, size int64, times float64) (o outcome) {
	s := newStore(m, w, size)
	for s.writtenBytes < times*float64(size) && s.advance() {
		// Saves are costly to model, and matter at the full size.
		const flushesSaved = 200
		if s.saves == nil && times*float64(size)-s.writtenBytes < flushesSaved*s.writtenBytes/float64(s.flushes) {
			s.saves = newSaves(s.flushes)
		}
		if s.saves != nil {
			s.saves.save(&s.tables)
		}
	}
	o = outcome{
		writeAmplification: s.tableBytes / s.writtenBytes, meanRuns: s.runSeconds / s.seconds,
		endRuns: (&compaction.Tree{Levels: s.levels}).Runs(), seconds: s.seconds, getAtEnd: s.getOperations(),
		manifestBytes: s.saves.writtenBytes / int64(max(s.flushes-s.saves.firstFlush, 1)),
	}
	if s.writtenBytes < times*float64(size) {
		panic("writers are stopped, and no merge runs")
	}
	s.writing = false
	for s.advance() {
	}
	o.space, o.reserve = float64(s.mostBytes)/float64(size), float64(s.mostReserve)/float64(size)
	o.mostRuns, o.longestStep, o.getSettled = s.mostRuns, s.longestStep, s.getOperations()
	return o
}

func TestBoundsHoldAt50GB(t *testing.T) {
	if testing.Short() {
		t.Skip("it is slow under the race detector, and has no goroutines")
	}
	for _, w := range workloads {
		o := drive(machine{256 << 20, 1000e6, 16_000}, w.workload, 50e9, w.times)
		switch {
		case o.mostRuns > compaction.MaxRuns, o.space > 2.25, o.reserve > 0.08, o.longestStep > 60:
			t.Errorf("%s breaks a bound: %+v", w.name, o)
		case o.getAtEnd > 4, o.writeAmplification > 5, o.manifestBytes > 64<<10:
			t.Errorf("%s costs too much: %+v", w.name, o)
		case w.scans && o.meanRuns > 12:
			t.Errorf("scans meet %.1f runs", o.meanRuns)
		}
	}
}

func TestSizes(t *testing.T) {
	if *sizes == "" {
		t.Skip("needs -sizes")
	}
	parse := func(text string) int64 {
		n, err := humanize.ParseBytes(text)
		if err != nil {
			t.Fatal(err)
		}
		return int64(n)
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0) // Flush reports its errors
	_, _ = fmt.Fprintln(out, "size\tworkload\tseconds\twritten\truns: mean\tmost\tat end\tspace\treserve\tlongest step\tmanifest\tGet: at end\tsettled")
	for size := range strings.SplitSeq(*sizes, ",") {
		for _, w := range workloads {
			if *only != "" && *only != w.name {
				continue
			}
			o := drive(machine{parse(*memory), parse(*bandwidth), *iops}, w.workload, parse(size), w.times)
			_, _ = fmt.Fprintf(out, "%s\t%s\t%.0f\t%.2f\t%.1f\t%d\t%d\t%.2f\t%.2f%%\t%.0f s\t%d KiB\t%.1f\t%.1f\n", size, w.name, o.seconds,
				o.writeAmplification, o.meanRuns, o.mostRuns, o.endRuns, o.space, 100*o.reserve, o.longestStep, o.manifestBytes>>10, o.getAtEnd, o.getSettled)
		}
	}
	if err := out.Flush(); err != nil {
		t.Fatal(err)
	}
}
