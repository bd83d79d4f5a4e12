package study

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/cmd/internal/report"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/ycsb"
)

// WriteSummary writes the tables and findings for a terminal.
func (r *Results) WriteSummary(w io.Writer) error {
	if _, err := fmt.Fprint(w, paragraph(r.warning()), paragraph(r.lead())); err != nil {
		return err
	}
	for _, t := range r.tables() {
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

// WriteMarkdown writes the tables, findings and settings for a document.
func (r *Results) WriteMarkdown(w io.Writer) error {
	findings := report.Table{Title: "Findings", Columns: []string{"Claim", "Verdict", "Measured", "To reproduce", "In the paper"},
		Rows: each(r.Findings, func(f Finding) []string { return []string{f.Claim, string(f.Verdict), f.Measured, f.Rule, f.Paper} })}
	settings, machine := r.settingsTables()
	_, err := io.WriteString(w, paragraph(r.warning())+strings.Join(each(append(r.tables(), findings, settings, machine), report.Table.Markdown), "\n"))
	return err
}

func paragraph(text string) string {
	if text == "" {
		return ""
	}
	return text + "\n\n"
}

// tables returns those of the experiments that the study includes.
func (r *Results) tables() []report.Table {
	tables := []report.Table{limiterTable(r.Limiter), latencyTable(r.Limiter), compressionTable(r.Compression), volumesTable(r.Volumes)}
	return slices.DeleteFunc(tables, func(t report.Table) bool { return len(t.Rows) == 0 })
}

func (r *Results) lead() string {
	lead := fmt.Sprintf("Measured with %s records on %s.", humanize.Comma(r.Settings.Records), r.Settings.volume())
	if !r.DirectIO {
		lead += " I/O was not direct: the page cache adds memory, and a read that it serves still takes the limiter's tokens."
	}
	if len(r.Findings) == 0 {
		lead += " The study did not finish, so figures are missing and it has no findings."
	}
	return lead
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

func latencyCell(d time.Duration) string {
	if d == 0 {
		return "–"
	}
	return report.Duration(d)
}

// withThrottled adds a column to a table with a row for each run, if their volume counts what it throttles.
func withThrottled(t report.Table, rs Runs) report.Table {
	if len(rs) == 0 || math.IsNaN(rs[0].throttled()) {
		return t
	}
	t.Columns = append(t.Columns, "Throttled")
	t.Note = strings.TrimSpace(t.Note + " Throttled is the share of requests that the emulated volume held for a later window.")
	for i, r := range rs {
		t.Rows[i] = append(t.Rows[i], percent(r.throttled()))
	}
	return t
}

func limiterTable(rs Runs) report.Table {
	workloads := append([]string{loadName}, letters...)
	return report.Table{
		Title:   "Limiter modes: operations a second",
		Columns: slices.Concat([]string{"Mode"}, workloads, []string{"A to F against none"}),
		Rows: each(rs, func(r *Run) []string {
			return slices.Concat([]string{r.Name}, r.throughputCells(workloads), []string{change(r.speedup(rs.named("none"), letters...) - 1)})
		}),
	}
}

func latencyTable(rs Runs) report.Table {
	return withThrottled(report.Table{
		Title:   "Limiter modes: latency",
		Note:    "The read latencies are the highest among A to F.",
		Columns: []string{"Mode", "P99 in Load", "Worst in Load", "P99 read", "P99.9 read", "Worst read", "Worst scan"},
		Rows: each(rs, func(r *Run) []string {
			load := r.phase(loadName).Total
			return append([]string{r.Name}, each([]time.Duration{
				load.P99, load.Max, r.readLatency(p99Of), r.readLatency(p999Of), r.readLatency(worstOf), r.phase("E").Kinds[ycsb.Scan].Max,
			}, latencyCell)...)
		}),
	}, rs)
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
	t := report.Table{Title: "Volumes: durable operations a second, and latency", Columns: []string{"Layout"}}
	for _, w := range volumesWorkloads {
		t.Columns = append(t.Columns, w, "P99 in "+w, "Worst in "+w)
	}
	t.Rows = each(rs, func(r *Run) []string {
		row := []string{r.Name}
		for _, p := range each(volumesWorkloads, r.phase) {
			row = append(row, report.Number(p.OpsPerSec), latencyCell(p.Total.P99), latencyCell(p.Total.Max))
		}
		return row
	})
	return withThrottled(t, rs)
}
