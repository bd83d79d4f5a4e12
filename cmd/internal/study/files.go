package study

import (
	"io"

	"github.com/sluice/sluice/cmd/internal/report"
	"github.com/sluice/sluice/ratelimit"
)

// PageFile is the file that holds the whole report.
const PageFile = "report.html"

// Files returns the writer of each file of the report, by name. Beside the page
// they are its tables and the limiter's main charts, for use in other documents.
func (r *Results) Files() map[string]func(io.Writer) error {
	files := map[string]func(io.Writer) error{PageFile: r.Page().WriteHTML, "summary.md": r.WriteMarkdown}
	rs := r.Limiter
	if len(rs) == 0 {
		return files
	}
	files["throughput.svg"] = report.Image{throughputBars("Throughput of A to F", rs, letters)}.WriteSVG
	files["load.svg"] = report.Image{throughputBars("Throughput of Load", rs, []string{loadName}), latencyBars(rs, loadName)}.WriteSVG
	files["tail-latency.svg"] = report.Image{readBars(rs, "P99"), readBars(rs, "P99.9")}.WriteSVG
	files["worst-latency.svg"] = report.Image{readBars(rs, "Worst"), writeBars(rs, "Worst")}.WriteSVG
	for _, mode := range ratelimit.Modes {
		charts, _ := timelineCharts(rs.named(mode.String()), r.Settings.Budget)
		files["timeline-"+mode.String()+".svg"] = charts.WriteSVG
	}
	return files
}
