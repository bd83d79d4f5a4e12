package report

import (
	"fmt"

	"github.com/sluice/sluice/bench/result"
)

var progressColumns = []struct {
	heading string
	metric  Metric
}{
	{"ops/s", Throughput}, {"time", Elapsed}, {"P99", P99}, {"P99.9", P999}, {"max", worst},
	{"IO/op", deviceOps}, {"bytes/op", deviceBytes}, {"throttled", throttled}, {"budget", budgetUsed},
	{"CPU/op", cpu}, {"disk", Disk}, {"peak disk", PeakDisk}, {"peak RSS", peakRSS},
}

const (
	progressNames = "%-18s%-9s"
	progressCell  = "%10s"
)

// ProgressHeader returns the headings for ProgressLine.
func ProgressHeader() string {
	line := fmt.Sprintf(progressNames, "engine", "phase")
	for _, c := range progressColumns {
		line += fmt.Sprintf(progressCell, c.heading)
	}
	return line
}

// ProgressLine returns a phase's main figures, for a terminal.
func ProgressLine(t result.Trial, p result.Phase) string {
	line := fmt.Sprintf(progressNames, t.Engine, p.Name)
	for _, c := range progressColumns {
		line += fmt.Sprintf(progressCell, show(c.metric.format, c.metric.value(t.Settings, p)))
	}
	return line
}
