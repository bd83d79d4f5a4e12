package probe

import (
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/cmd/internal/report"
)

// WriteText writes the result for a terminal.
func (r Result) WriteText(w io.Writer) error {
	if err := r.table().WriteText(w); err != nil {
		return err
	}
	_, err := fmt.Fprintf(w, "\n%s\n\nUse: --budget %s\n", strings.Join(r.Notes, "\n"), r.Budget)
	return err
}

// WriteText writes the result and what each experiment means, for a terminal.
func (f Full) WriteText(w io.Writer) error {
	for _, e := range f.experiments() {
		if _, err := fmt.Fprintf(w, "%s\n  %s\n  %s\n\n", e.title, e.measured, e.meaning); err != nil {
			return err
		}
	}
	return f.Result.WriteText(w)
}

func (r Result) table() report.Table {
	rate := func(figure string, limited bool) string {
		if limited {
			return figure
		}
		return figure + " (no limit seen)"
	}
	opBytes, window := "not seen", "not seen"
	if r.OpBytes > 0 {
		opBytes = size(r.OpBytes)
	}
	if r.WindowMs > 0 {
		window = millis(r.WindowMs)
	}
	return report.Table{Rows: [][]string{
		{"Bandwidth", rate(fmt.Sprintf("%.1f MB/s", float64(r.BytesPerSec)/1e6), r.BandwidthLimited)},
		{"IOPS", rate(humanize.Comma(r.IOPS), r.IOPSLimited)},
		{"One operation", opBytes},
		{"Refill window", window},
		{"Base latency", fmt.Sprintf("%s to read 4 KiB, %s to write it", millis(r.ReadLatencyMs), millis(r.WriteLatencyMs))},
	}}
}

func size(bytes int) string    { return fmt.Sprintf("%d KiB", bytes>>10) }
func millis(ms float64) string { return report.Duration(seconds(ms / 1000)) }
