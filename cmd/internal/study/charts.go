package study

import (
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/cmd/internal/report"
	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ycsb"
)

var (
	throughputAxis = report.Axis{Label: "operations a second"}
	latencyAxis    = report.Axis{Label: "ms, log scale", Log: true}

	latencyNames   = []string{"Mean", "P99", "P99.9", "Worst"}
	latencyFigures = map[string]func(ycsb.Latency) time.Duration{"Mean": meanOf, "P99": p99Of, "P99.9": p999Of, "Worst": worstOf}
)

// bars charts one value for each series in each group.
func bars(title string, y report.Axis, series, groups []string, value func(series, group string) float64) report.Bars {
	return report.Bars{Title: title, Y: y, Groups: groups, Series: each(series, func(s string) report.Series {
		return report.Series{Name: s, Values: each(groups, func(g string) float64 { return value(s, g) })}
	})}
}

func wide(b report.Bars) report.Bars {
	b.Wide = true
	return b
}

func fromPaper(b report.Block) report.Block { return report.Cited{Source: "Paper", Block: b} }

// beside charts one figure for each mode, ours next to the paper's.
func beside[T float64 | time.Duration](title string, y report.Axis, rs Runs, ours func(*Run) T, paper map[string]T, scale func(T) float64) report.Row {
	return report.Row{
		bars(title, y, rs.names(), []string{"Sluice, this run"}, func(mode, _ string) float64 { return scale(ours(rs.named(mode))) }),
		fromPaper(bars(title, y, rs.names(), []string{"RocksDB on a real PL0, where the paper gives a figure"}, func(mode, _ string) float64 {
			if v, given := paper[mode]; given {
				return scale(v)
			}
			return math.NaN()
		})),
	}
}

func unscaled(v float64) float64 { return v }

// millis leaves out a latency that was not measured.
func millis(d time.Duration) float64 {
	if d == 0 {
		return math.NaN()
	}
	return report.Millis(d)
}

// latencyBars charts each latency figure of one workload in each run.
func latencyBars(rs Runs, workload string) report.Bars {
	return bars("Latency of "+workload, latencyAxis, rs.names(), latencyNames, func(name, figure string) float64 {
		return millis(latencyFigures[figure](rs.named(name).phase(workload).Total))
	})
}

func throughputBars(title string, rs Runs, workloads []string) report.Bars {
	return bars(title, throughputAxis, rs.names(), workloads, func(name, w string) float64 { return rs.named(name).phase(w).OpsPerSec })
}

var (
	modesKey = report.Table{Title: "Modes", Rows: [][]string{
		{"none", "no limiter"},
		{"iops-1s", "limits operations; refills once a second"},
		{"dual-1s", "limits operations and bytes; refills once a second"},
		{"dual-20ms", "limits both; refills every 20 ms (the paper's proposal)"},
		{"paced", "limits both; refills continuously (Sluice's default)"},
	}, Note: "The modes that refill in steps leave a tenth of the budget unused, as in the paper."}
	workloadsKey = report.Table{Title: "Workloads", Rows: [][]string{
		{"A", "half reads, half updates"},
		{"B", "95% reads, 5% updates"},
		{"C", "reads only"},
		{"D", "95% reads of recent records, 5% inserts"},
		{"E", "95% scans of up to 100 records, 5% inserts"},
		{"F", "half reads, half read-modify-writes"},
	}}
)

func limiterSection(rs Runs) report.Section {
	blocks := []report.Block{
		report.Text("Each mode loads an empty store. It then runs A, B, C, F, D and E on its own copy of one merged store, after a warm-up."),
		report.Row{modesKey, workloadsKey},
		limiterTable(rs),
		latencyTable(rs),
		report.Heading("Beside the paper"),
		beside("Worst read in A to F", report.Axis{Label: "ms"}, rs,
			func(r *Run) time.Duration { return r.readLatency(worstOf) }, paperWorstRead, millis),
		beside("Mean throughput of A to F", report.Axis{Label: "times that of none"}, rs,
			func(r *Run) float64 { return r.speedup(rs.named("none"), letters...) }, paperThroughput, unscaled),
		beside("Throughput of Load", throughputAxis, rs,
			func(r *Run) float64 { return r.phase(loadName).OpsPerSec }, paperLoadOpsPerSec, unscaled),
		beside("Worst latency in Load", report.Axis{Label: "ms"}, rs,
			func(r *Run) time.Duration { return r.phase(loadName).Total.Max }, paperWorstLoad, millis),
		report.Heading("By workload"),
		wide(throughputBars("Throughput of A to F", rs, letters)),
		wide(latencyBars(rs, loadName)),
	}
	for _, figure := range slices.Backward(latencyNames) {
		blocks = append(blocks, readBars(rs, figure), writeBars(rs, figure))
	}
	return report.Section{Title: "Limiter modes", Blocks: blocks}
}

var kindNames = map[ycsb.Kind]string{
	ycsb.Read: "read", ycsb.Scan: "scan", ycsb.Update: "update", ycsb.Insert: "insert", ycsb.ReadModifyWrite: "read-modify-write",
}

func readBars(rs Runs, figure string) report.Bars {
	return operationBars(rs, figure+" latency of reads and scans", figure, ycsb.Read, ycsb.Scan)
}

func writeBars(rs Runs, figure string) report.Bars {
	return operationBars(rs, figure+" latency of writes", figure, ycsb.Update, ycsb.Insert, ycsb.ReadModifyWrite)
}

// operationBars charts one latency figure for each of kinds that occurs in A to F.
func operationBars(rs Runs, title, figure string, kinds ...ycsb.Kind) report.Bars {
	var groups []string
	latency := map[string]func(*Run) ycsb.Latency{}
	for _, w := range letters {
		for _, kind := range kinds {
			if _, occurs := rs[0].phase(w).Kinds[kind]; occurs {
				group := w + ": " + kindNames[kind]
				groups = append(groups, group)
				latency[group] = func(r *Run) ycsb.Latency { return r.phase(w).Kinds[kind] }
			}
		}
	}
	return wide(bars(title, latencyAxis, rs.names(), groups, func(mode, group string) float64 {
		return millis(latencyFigures[figure](latency[group](rs.named(mode))))
	}))
}

func compressionSection(rs Runs) report.Section {
	names := each(compressions, db.Compression.String)
	saved := func(share func(name, set string) float64) report.Bars {
		b := bars("Space saved", report.Axis{Label: "% of uncompressed", Max: 80}, names, dataSets,
			func(name, set string) float64 { return 100 * share(name, set) })
		b.Series[0].Values = nil // No compression saves nothing.
		return b
	}
	const gainTitle = "Throughput of ZSTD against LZ4"
	blocks := []report.Block{
		report.Text("Three data sets, from the least compressible to the most, under the paced limiter. A and C run after a full merge and a warm-up."),
		compressionTable(rs),
		report.Heading("Beside the paper"),
		report.Row{
			saved(func(name, set string) float64 { return rs.on(set, name).spaceSaved(rs.on(set, "none")) }),
			fromPaper(saved(func(name, set string) float64 { return paperSpaceSaved[name][set] })),
			report.Table{Title: gainTitle, Columns: append([]string{"Workload"}, dataSets...),
				Rows: each(compressionWorkloads, func(w string) []string { return append([]string{w}, each(zstdGains(rs, w), change)...) })},
			fromPaper(report.Table{Title: gainTitle, Columns: []string{"Workload", "Over the data sets"},
				Rows: each(compressionWorkloads, func(w string) []string { return []string{w, paperZSTDRange(w)} })}),
		},
		report.Heading("By workload"),
	}
	for _, w := range compressionWorkloads {
		blocks = append(blocks, report.Row{
			bars("Throughput of "+w, throughputAxis, names, dataSets,
				func(name, set string) float64 { return rs.on(set, name).phase(w).OpsPerSec }),
			bars("Mean latency of "+w, report.Axis{Label: "ms"}, names, dataSets,
				func(name, set string) float64 { return millis(rs.on(set, name).phase(w).Total.Mean) }),
		})
	}
	return report.Section{Title: "Compression", Blocks: blocks}
}

func volumesSection(rs Runs) report.Section {
	charts := report.Row{
		throughputBars("Throughput", rs, volumesWorkloads),
		fromPaper(report.Table{
			Title: "Four volumes against one",
			Note: "PostgreSQL writes through the page cache, and each added volume gave it another of the kernel's write-back threads. " +
				"Sluice's direct I/O uses none, and the emulated volume does not model them.",
			Columns: []string{"PostgreSQL", "Change"},
			Rows:    [][]string{{"Throughput", change(paperVolumesGain)}, {"Worst latency", change(-paperVolumesLatencyCut)}},
		}),
	}
	for _, w := range volumesWorkloads {
		charts = append(charts, latencyBars(rs, w))
	}
	return report.Section{Title: "Volumes", Blocks: []report.Block{
		report.Text("The same total budget in equal parts: on one volume, on one for the log and one for tables, and on one for the log and three for tables. " +
			"After Load, a full merge and a warm-up, every write waits until it is durable."),
		volumesTable(rs),
		charts,
	}}
}
