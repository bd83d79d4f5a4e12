package study

import (
	"fmt"
	"io"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/internal/report"
	"github.com/sluice/sluice/ratelimit"
)

// WriteSummary writes a finished study's tables and findings for a terminal.
func (r *Results) WriteSummary(w io.Writer) error {
	if _, err := fmt.Fprintf(w, "%s\n\n", r.lead()); err != nil {
		return err
	}
	for _, t := range []report.Table{limiterTable(r.Limiter), compressionTable(r.Compression), volumesTable(r.Volumes)} {
		if len(t.Rows) == 0 {
			continue
		}
		if err := t.WriteText(w); err != nil {
			return err
		}
		if _, err := fmt.Fprintln(w); err != nil {
			return err
		}
	}
	for _, f := range r.Findings {
		if _, err := fmt.Fprintf(w, "%s: %s\n    %s\n", f.Claim, f.Verdict, f.Measured); err != nil {
			return err
		}
	}
	return nil
}

func (r *Results) lead() string {
	return fmt.Sprintf("Measured with %s records on %s.", humanize.Comma(r.Settings.Records), r.Settings.volume())
}

func (s Settings) volume() string {
	if s.Profile == nil {
		return fmt.Sprintf("the volume under %s (%s)", s.Dir, rates(s.Budget))
	}
	return fmt.Sprintf("an emulated volume, profile %s (%s)", s.Profile, rates(s.Profile.Budget()))
}

func rates(b ratelimit.Budget) string {
	return fmt.Sprintf("%s/s and %s IOPS", humanize.Bytes(uint64(b.BytesPerSec)), humanize.Comma(b.IOPS))
}

func (r *Run) throughputCells(workloads []string) []string {
	return each(workloads, func(w string) string { return report.Number(r.phase(w).OpsPerSec) })
}

const throttledNote = "Throttled is the share of requests that the emulated volume held for a later window."

func limiterTable(rs Runs) report.Table {
	workloads := append([]string{loadName}, letters...)
	return report.Table{
		Title:   "Limiter modes: operations a second, and latency",
		Note:    "The read latencies are the highest among A to F. " + throttledNote,
		Columns: slices.Concat([]string{"Mode"}, workloads, []string{"Worst in Load", "P99 read", "Worst read", "Throttled"}),
		Rows: each(rs, func(r *Run) []string {
			return slices.Concat([]string{r.Name}, r.throughputCells(workloads), []string{
				report.Duration(r.phase(loadName).Total.Max), report.Duration(r.readLatency(p99Of)),
				report.Duration(r.readLatency(worstOf)), percent(r.throttled()),
			})
		}),
	}
}

func compressionTable(rs Runs) report.Table {
	return report.Table{
		Title:   "Compression: operations a second, and size",
		Note:    "Sizes are those of the tables after Load and a full merge, with their keys, indexes and filters.",
		Columns: slices.Concat([]string{"Data set", "Compression"}, compressionWorkloads, []string{"On disk", "Saved"}),
		Rows: each(rs, func(r *Run) []string {
			return slices.Concat([]string{r.DataSet, r.Name}, r.throughputCells(compressionWorkloads),
				[]string{humanize.Bytes(uint64(r.TableBytes)), percent(r.spaceSaved(rs.on(r.DataSet, "none")))})
		}),
	}
}

func volumesTable(rs Runs) report.Table {
	t := report.Table{Title: "Volumes: durable operations a second, and latency", Note: throttledNote, Columns: []string{"Layout"}}
	for _, w := range volumesWorkloads {
		t.Columns = append(t.Columns, w, "P99 in "+w, "Worst in "+w)
	}
	t.Columns = append(t.Columns, "Throttled")
	t.Rows = each(rs, func(r *Run) []string {
		row := []string{r.Name}
		for _, p := range each(volumesWorkloads, r.phase) {
			row = append(row, report.Number(p.OpsPerSec), report.Duration(p.Total.P99), report.Duration(p.Total.Max))
		}
		return append(row, percent(r.throttled()))
	})
	return t
}
