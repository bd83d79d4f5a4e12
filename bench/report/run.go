package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/bench/engine"
	"github.com/sluice/sluice/bench/meter"
	"github.com/sluice/sluice/bench/result"
)

// geometricMean names the column that sums up an engine's throughput.
const geometricMean = "Geometric mean"

// A Run is the trials of several engines on one plan.
type Run struct {
	name, about string
	trials      []result.Trial // Sluice first
	phases      []string
}

// NewRun gathers trials for rendering.
func NewRun(name, about string, trials []result.Trial) Run {
	r := Run{name: name, about: about, trials: slices.Clone(trials)}
	// The longest trial has the phases in the order that they ran.
	slices.SortStableFunc(r.trials, func(a, b result.Trial) int { return len(b.Phases) - len(a.Phases) })
	for _, t := range r.trials {
		for _, p := range t.Phases {
			if !slices.Contains(r.phases, p.Name) {
				r.phases = append(r.phases, p.Name)
			}
		}
	}
	// Reverse alphabetical order gives Sluice, RocksDB, Pebble, Badger.
	slices.SortFunc(r.trials, func(a, b result.Trial) int {
		return cmp.Or(cmp.Compare(b.Family, a.Family), cmp.Compare(a.Engine, b.Engine))
	})
	return r
}

// Empty reports whether no engine finished a phase.
func (r Run) Empty() bool { return len(r.phases) == 0 }

// columns returns the phases in which m has a value, and then any summary of them.
func (r Run) columns(m Metric) []string {
	columns := slices.DeleteFunc(slices.Clone(r.phases), func(phase string) bool {
		return math.IsNaN(r.best(m, phase, isAny))
	})
	if m.better == higher && len(columns) > 2 {
		columns = append(columns, geometricMean)
	}
	return columns
}

// value returns a trial's figure in a column. A trial that lacks a phase has no mean.
func (r Run) value(m Metric, column string, t result.Trial) float64 {
	if column == geometricMean {
		phases := slices.DeleteFunc(r.columns(m), func(c string) bool { return c == geometricMean })
		var logs float64
		for _, phase := range phases {
			logs += math.Log(r.value(m, phase, t))
		}
		return math.Exp(logs / float64(len(phases)))
	}
	if p, ok := t.Phase(column); ok {
		return m.value(t.Settings, p)
	}
	return absent
}

// best returns the best figure in a column among some of the trials.
func (r Run) best(m Metric, column string, among func(result.Trial) bool) float64 {
	best := absent
	for _, t := range r.trials {
		if among(t) {
			best = pick(m.better, best, r.value(m, column, t))
		}
	}
	return best
}

func isAny(result.Trial) bool      { return true }
func isSluice(t result.Trial) bool { return t.Family == engine.Sluice }
func isPeer(t result.Trial) bool   { return !isSluice(t) }

// versusPeers returns Sluice's figure as a multiple of the best peer's.
func (r Run) versusPeers(m Metric, column string) float64 {
	if m.better == neither {
		return absent
	}
	return ratio(r.best(m, column, isSluice), r.best(m, column, isPeer))
}

// alike reports whether all the trials had the same settings and machine.
func (r Run) alike() bool {
	return !slices.ContainsFunc(r.trials, func(t result.Trial) bool {
		return t.Settings != r.trials[0].Settings || t.Machine != r.trials[0].Machine
	})
}

// Describe puts settings into words.
func Describe(s result.Settings) string {
	size := humanize.Comma(s.Records) + " records"
	if s.Records == 0 {
		size = "Stores of " + humanize.IBytes(uint64(s.StoreBytes))
	}
	text := fmt.Sprintf("%s, %d clients, %g s phases, %s of memory, budget %v",
		size, s.Threads, s.PhaseTime.Seconds(), humanize.IBytes(uint64(s.MemoryBytes)), s.Budget)
	if s.PageCache {
		text += ", with the page cache"
	}
	if s.Rate > 0 {
		text += fmt.Sprintf(", offered %s a second", humanize.Comma(s.Rate))
	}
	if s.Device != meter.Kernel {
		text += ", " + string(s.Device)
	}
	return text
}
