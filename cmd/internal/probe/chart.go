package probe

import (
	"fmt"
	"math"
	"slices"

	"github.com/sluice/sluice/cmd/internal/report"
)

// latencyStats are the figures charted for a latency.
var latencyStats = []struct {
	name string
	of   func(Test) float64
}{{"mean", meanMs}, {"P99.9", tailMs}}

func meanMs(t Test) float64 { return t.Latency.MeanMs }
func tailMs(t Test) float64 { return t.Latency.P999Ms }

// hasRate reports whether t's rate can be trusted. Under a limit, a test that
// ends within a window may have run on saved credit.
func (r Result) hasRate(t Test) bool { return t.PerSec > 0 && (!t.CutShort || !r.Limited()) }

func (r Result) requestsPerSec(t Test) float64 {
	if !r.hasRate(t) {
		return math.NaN()
	}
	return t.PerSec
}

func (r Result) megabytesPerSec(t Test) float64 { return r.requestsPerSec(t) * float64(t.Bytes) / 1e6 }

func (r Result) bandwidthLevel() []report.Level {
	return level(r.BandwidthLimited, float64(r.BytesPerSec)/1e6)
}

func level(limited bool, at float64) []report.Level {
	if !limited {
		return nil
	}
	return []report.Level{{Name: "budget", At: at}}
}

func latencyBars(title string, tests []Test, groups []string) report.Bars {
	chart := report.Bars{Title: title, Y: report.Axis{Label: "ms", Log: true}, Groups: groups}
	for _, stat := range latencyStats {
		chart.Series = append(chart.Series, series(stat.name, tests, stat.of))
	}
	return chart
}

func series(name string, tests []Test, value func(Test) float64) report.Series {
	s := report.Series{Name: name}
	for _, t := range tests {
		s.Values = append(s.Values, value(t))
	}
	return s
}

func measuredOnly(s report.Series) []float64 {
	return slices.DeleteFunc(slices.Clone(s.Values), math.IsNaN)
}

func where(tests []Test, keep func(Test) bool) []Test {
	return slices.DeleteFunc(slices.Clone(tests), func(t Test) bool { return !keep(t) })
}

func ofSize(tests []Test, bytes int) []Test {
	return where(tests, func(t Test) bool { return t.Bytes == bytes })
}

func labels(values []int, label func(int) string) []string {
	var names []string
	for _, v := range values {
		names = append(names, label(v))
	}
	return names
}

func patternName(sequential bool, depth int) string {
	if sequential {
		return fmt.Sprintf("sequential, depth %d", depth)
	}
	return fmt.Sprintf("random, depth %d", depth)
}
