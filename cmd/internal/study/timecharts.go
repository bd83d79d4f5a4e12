package study

import (
	"maps"
	"math"
	"slices"

	"github.com/sluice/sluice/cmd/internal/report"
	"github.com/sluice/sluice/ratelimit"
)

const megabyte = 1e6

func (r *Results) timelineSection() report.Section {
	blocks := []report.Block{report.Text("I/O as the limiter let it through, and what requests waited for. " +
		"Foreground is reads and the log. A run's workloads are drawn end to end, without the merges and warm-ups between them.")}
	add := func(title string, run *Run) {
		// Open are the two modes that differ most plainly, and the layout with the most to show.
		open := run.Name == "dual-1s" || run.Name == "paced" || run.Name == layouts[len(layouts)-1].name
		store, kernel := timelineCharts(run, r.Settings.Budget)
		fold := report.Fold{Title: title, Open: open, Blocks: each(store, func(c report.Chart) report.Block { return c })}
		fold.Blocks = append(fold.Blocks, kernel)
		blocks = append(blocks, fold)
	}
	for _, run := range r.Limiter {
		add("Limiter: "+run.Name, run)
	}
	for _, run := range r.Compression {
		add("Compression: "+run.Name+" on "+run.DataSet, run)
	}
	for _, run := range r.Volumes {
		add("Volumes: "+run.Name, run)
	}
	return report.Section{Title: "Timelines", Blocks: blocks}
}

// timelineCharts returns the charts of the store's I/O and waiting, and those of the kernel's state.
func timelineCharts(r *Run, budget ratelimit.Budget) (store report.Image, kernel report.Row) {
	var (
		samples []Sample
		axis    report.Timeline
		end     float64
	)
	for _, p := range r.Phases {
		start := end
		axis.Marks = append(axis.Marks, report.Level{Name: p.Workload, At: start})
		for _, s := range p.Timeline {
			end = start + float64(s.Seconds)
			samples, axis.Seconds = append(samples, s), append(axis.Seconds, end)
		}
	}
	series := func(name string, value func(Sample) float32) report.Series {
		return report.Series{Name: name, Values: each(samples, func(s Sample) float64 { return float64(value(s)) })}
	}
	chart := func(title, unit string, series ...report.Series) report.Timeline {
		t := axis
		t.Title, t.Unit, t.Series = title, unit, series
		return t
	}
	byClass := func(title, unit string, scale float32, limit int64, of func(Sample) ByClass) report.Timeline {
		t := chart(title, unit,
			series("foreground", func(s Sample) float32 { return of(s).Foreground / scale }),
			series("flush", func(s Sample) float32 { return of(s).Flush / scale }),
			series("compaction", func(s Sample) float32 { return of(s).Compaction / scale }))
		t.Wide, t.Limits = true, []report.Level{{Name: "budget", At: float64(limit) / float64(scale)}}
		return t
	}
	byCause := func(title string, of func(Sample) ByCause) report.Timeline {
		t := chart(title, "waiting at once",
			series("the device", func(s Sample) float32 { return of(s).Device }),
			series("IOPS tokens", func(s Sample) float32 { return of(s).IOPS }),
			series("bandwidth tokens", func(s Sample) float32 { return of(s).Bandwidth }))
		t.Wide = true
		return t
	}
	waiting := byCause(r.Name+": waiting, by cause", func(s Sample) ByCause { return s.Waiting })
	waiting.Series = append(waiting.Series, series("write pacing", func(s Sample) float32 { return s.Waiting.Pacing }))
	waiting.Note = "A wait is counted when it ends, so a long one shows as a gap and then a spike."
	store = report.Image{
		byClass(r.Name+": bandwidth, by class", "MB/s", megabyte, budget.BytesPerSec, func(s Sample) ByClass { return s.BytesPerSec }),
		byClass(r.Name+": operations, by class", "IOPS", 1, budget.IOPS, func(s Sample) ByClass { return s.IOPS }),
		waiting,
	}
	if len(samples) > 0 {
		for _, name := range slices.Sorted(maps.Keys(samples[0].WaitingOn)) {
			store = append(store, byCause("Waiting on the volume for "+name, func(s Sample) ByCause { return s.WaitingOn[name] }))
		}
	}

	for _, t := range []report.Timeline{
		chart("I/O pressure on the machine", "% of time stalled", series("", func(s Sample) float32 { return 100 * orNaN(s.IOPressure) })),
		chart("Dirty pages on the machine", "MB", series("", func(s Sample) float32 { return orNaN(s.DirtyBytes) / megabyte })),
	} {
		if slices.ContainsFunc(t.Series[0].Values, func(v float64) bool { return !math.IsNaN(v) }) {
			kernel = append(kernel, t)
		}
	}
	return store, kernel
}

func orNaN[T float32 | uint64](v *T) float32 {
	if v == nil {
		return float32(math.NaN())
	}
	return float32(*v)
}
