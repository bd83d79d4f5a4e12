package study

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/vfs/emulate"
	"github.com/sluice/sluice/ycsb"
)

// resultsVersion 2 is the first in which the profile gp3 has 3,000 IOPS.
const resultsVersion = 2

// Results holds all that a study measured.
type Results struct {
	Version  int           `json:"version"`            // resultsVersion; 0 in the first release
	Cautions []string      `json:"cautions,omitempty"` // why the figures cannot be trusted
	Settings Settings      `json:"settings"`
	Machine  Machine       `json:"machine"`
	Started  time.Time     `json:"started"`
	Elapsed  time.Duration `json:"elapsed_ns"`
	DirectIO bool          `json:"direct_io"`
	Findings []Finding     `json:"findings"` // none until the study has finished

	Limiter     Runs `json:"limiter,omitempty"`     // named for their mode
	Compression Runs `json:"compression,omitempty"` // named for their compression
	Volumes     Runs `json:"volumes,omitempty"`     // named for their layout
}

// UnmarshalJSON refuses what no study could have written.
func (r *Results) UnmarshalJSON(text []byte) error {
	type plain Results
	if err := json.Unmarshal(text, (*plain)(r)); err != nil {
		return err
	}
	if runs := slices.Concat(r.Limiter, r.Compression, r.Volumes); len(runs) == 0 || slices.Contains(runs, nil) {
		return errors.New("it is not the results of a study: runs are missing")
	}
	if r.Version > resultsVersion {
		return fmt.Errorf("a later release wrote these results, in version %d of their format", r.Version)
	}
	if p := r.Settings.Profile; r.Version == 0 && p != nil && p.String() == "gp3" {
		if err := p.UnmarshalText([]byte("gp3-5000")); err != nil {
			return err
		}
	}
	r.Version, r.Cautions = resultsVersion, r.cautions()
	return nil
}

// Runs are the configurations that one experiment compares.
type Runs []*Run

// Run is one configuration's phases.
type Run struct {
	Name       string  `json:"name"`
	DataSet    string  `json:"data_set"`
	TableBytes int64   `json:"table_bytes,omitempty"` // after Load and a full merge
	Phases     []Phase `json:"phases"`
}

// Phase is one workload in a run.
type Phase struct {
	ycsb.Result
	Device   *emulate.DeviceStats `json:"device,omitempty"` // the emulated volumes' own count
	Cores    CoreUse              `json:"cores,omitzero"`
	Timeline []Sample             `json:"timeline"`
}

// letters are the workloads after Load, as charts order them.
var letters = []string{"A", "B", "C", "D", "E", "F"}

// on returns the named run on a data set.
func (rs Runs) on(dataSet, name string) *Run {
	for _, r := range rs {
		if r.Name == name && r.DataSet == dataSet {
			return r
		}
	}
	return &Run{}
}

func (rs Runs) named(name string) *Run { return rs.on(defaultDataSet, name) }

func (rs Runs) names() (names []string) {
	for _, r := range rs {
		names = append(names, r.Name)
	}
	return names
}

// phase returns the named phase. One that has not run has no throughput and no latency.
func (r *Run) phase(workload string) Phase {
	for _, p := range r.Phases {
		if p.Workload == workload {
			return p
		}
	}
	return Phase{Result: ycsb.Result{OpsPerSec: math.NaN()}}
}

// readLatency returns the highest figure among the reads of A to F. Scans are not reads.
func (r *Run) readLatency(figure func(ycsb.Latency) time.Duration) (highest time.Duration) {
	for _, p := range r.Phases {
		highest = max(highest, figure(p.Kinds[ycsb.Read]))
	}
	return highest
}

func meanOf(l ycsb.Latency) time.Duration  { return l.Mean }
func p999Of(l ycsb.Latency) time.Duration  { return l.P999 }
func p99Of(l ycsb.Latency) time.Duration   { return l.P99 }
func worstOf(l ycsb.Latency) time.Duration { return l.Max }

// speedup returns r's throughput as a multiple of base's, averaged over the workloads.
func (r *Run) speedup(base *Run, workloads ...string) float64 {
	var sum float64
	for _, w := range workloads {
		sum += r.phase(w).OpsPerSec / base.phase(w).OpsPerSec
	}
	return sum / float64(len(workloads))
}

// spaceSaved returns the share of base's size on disk that r does without.
func (r *Run) spaceSaved(base *Run) float64 {
	if r.TableBytes == 0 || base.TableBytes == 0 {
		return math.NaN()
	}
	return 1 - float64(r.TableBytes)/float64(base.TableBytes)
}

// bytesPerSec returns the mean bandwidth that the phase used.
func (p Phase) bytesPerSec() float64 {
	var bytes, end float64
	for _, s := range p.Timeline {
		bytes += s.BytesPerSec.Total() * (float64(s.Seconds) - end)
		end = float64(s.Seconds)
	}
	return bytes / end
}

// throttled returns the share of requests that the volume held back, or NaN on a real volume.
func (r *Run) throttled() float64 {
	var held, all int64
	for _, p := range r.Phases {
		if p.Device == nil {
			return math.NaN()
		}
		held += p.Device.Throttled
		all += p.Device.Reads + p.Device.Writes
	}
	return float64(held) / float64(all)
}
