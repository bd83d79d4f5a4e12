package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/bench/result"
)

// Preamble opens a report with what its reader must know about every table.
const Preamble = `# Benchmark results

The best figure in a column is bold. Latency is that of reads or scans where a phase has them, and
otherwise of its writes; at a fixed rate it is that of all operations, from the time they were due.

Writes are unsynced, except in Durable, DurableA and events, and for one sync at the end of Load. A peer's unsynced log
stays in the page cache, where it costs no bandwidth and survives a crash of the process; Sluice may
lose the last second of such writes. Badger reads through the page cache, so it only runs writes.
`

// Markdown returns the run's section of a report, with a link to its chart.
func (r Run) Markdown(chartPath string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "\n## %s\n\n%s.\n\n", r.name, r.about)
	trials := r.trials[:1]
	if !r.alike() {
		trials = r.trials
		b.WriteString("**The engines ran with different settings, so the ratios may mislead.**\n\n")
	}
	for _, t := range trials {
		who := "All engines"
		if !r.alike() {
			who = t.Engine
		}
		fmt.Fprintf(&b, "- %s: %s; %s; %s.\n", who, Describe(t.Settings), t.Machine, t.Started.Format(time.DateOnly))
	}
	for _, t := range r.trials {
		if t.Error != "" {
			fmt.Fprintf(&b, "- **%s failed**: `%s`\n", t.Engine, strings.NewReplacer("`", "'", "\n", " ").Replace(t.Error))
		}
	}
	fmt.Fprintf(&b, "\n![%s](%s)\n", r.about, chartPath)
	for _, m := range tables {
		b.WriteString(r.table(m))
	}
	return b.String()
}

// Summary returns Sluice's throughput and tail beside the best peer's, for a terminal.
func (r Run) Summary() string {
	const line = "%-16s%12s%12s%10s%16s%12s\n"
	text := fmt.Sprintf("\n"+line, "", "Sluice", "best peer", "ratio", "Sluice's P99.9", "best peer's")
	for _, column := range r.columns(Throughput) {
		figure := func(m Metric, among func(result.Trial) bool) string {
			if column == geometricMean && m.better != higher {
				return ""
			}
			return show(m.format, r.best(m, column, among))
		}
		text += fmt.Sprintf(line, column, figure(Throughput, isSluice), figure(Throughput, isPeer),
			show(multiple, r.versusPeers(Throughput, column)), figure(P999, isSluice), figure(P999, isPeer))
	}
	return text
}

func (r Run) table(m Metric) string {
	columns := r.columns(m)
	if len(columns) == 0 {
		return ""
	}
	var b strings.Builder
	row := func(name string, cell func(column string) string) {
		var cells []string
		for _, column := range columns {
			cells = append(cells, cell(column))
		}
		if slices.Max(cells) != "" {
			fmt.Fprintf(&b, "| %s | %s |\n", name, strings.Join(cells, " | "))
		}
	}
	fmt.Fprintf(&b, "\n### %s\n\n", m.title)
	row("Engine", func(column string) string { return column })
	row("---", func(string) string { return "---:" })
	for _, t := range r.trials {
		row(t.Engine, func(column string) string {
			v := r.value(m, column, t)
			if m.better != neither && v == r.best(m, column, isAny) {
				return "**" + m.format(v) + "**"
			}
			return show(m.format, v)
		})
	}
	row("*Sluice ÷ best peer*", func(column string) string { return show(multiple, r.versusPeers(m, column)) })
	return b.String()
}
