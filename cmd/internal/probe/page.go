package probe

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/cmd/internal/report"
)

const (
	// A rate has changed if it moved by more than notableRate, and a tail latency
	// if it grew notableTail times. Less than that is within the noise of one short test.
	notableRate = 0.15
	notableTail = 3

	// minSustainedSpans gives the first and the last third of the test two spans each.
	minSustainedSpans = 6

	cutShortAdvice = "Raise --write-limit to measure it."
)

// An experiment is one section of the report.
type experiment struct {
	title, method string
	measured      string // what it showed
	meaning       string // for the user
	charts        report.Row
}

func (f Full) experiments() []experiment {
	return []experiment{
		f.latencyExperiment(), f.sustainedExperiment(), f.patternExperiment(),
		f.mixExperiment(), f.overloadExperiment(), f.refillExperiment(),
	}
}

// Page returns the report on the volume under dir.
func (f Full) Page(dir string) report.Page {
	summary := f.table()
	summary.Rows = append(summary.Rows, []string{"Budget to use", f.Budget.String()})
	overview := report.Section{Title: "The volume", Blocks: []report.Block{summary}}
	for _, note := range f.Notes {
		overview.Blocks = append(overview.Blocks, report.Text(note))
	}
	page := report.Page{
		Title: "The volume under " + dir,
		Lead: fmt.Sprintf("Measured by sluice probe with direct I/O, each setting once. It wrote %s in all.",
			humanize.IBytes(uint64(f.WrittenBytes))),
		Sections: []report.Section{overview},
	}
	for _, e := range f.experiments() {
		page.Sections = append(page.Sections, report.Section{Title: e.title, Blocks: []report.Block{
			report.Findings{{Claim: e.meaning, Measured: e.measured}}, report.Text(e.method), e.charts,
		}})
	}
	return page
}

func (f Full) latencyExperiment() experiment {
	e := experiment{
		title: "Latency by size and depth",
		method: "Requests are sent a queue's worth at a time, at half the measured rate. " +
			"A test of fewer than 1,000 requests shows its maximum as P99.9.",
	}
	for _, kind := range []struct {
		name         string
		writePercent int
	}{{"Reads", 0}, {"Writes", 100}} {
		for _, stat := range latencyStats {
			chart := report.Bars{Title: kind.name + ", " + stat.name, Y: report.Axis{Label: "ms"}, Groups: labels(latencySizes, size)}
			for _, depth := range latencyDepths {
				for _, sequential := range []bool{false, true} {
					tests := where(f.Latency, func(t Test) bool {
						return t.WritePercent == kind.writePercent && t.Depth == depth && t.Sequential == sequential
					})
					chart.Series = append(chart.Series, series(patternName(sequential, depth), tests, stat.of))
				}
			}
			e.charts = append(e.charts, chart)
		}
	}
	reads := where(f.Latency, func(t Test) bool { return t.WritePercent == 0 && t.Depth == 1 && !t.Sequential })
	small, large := reads[0], reads[len(reads)-1]
	e.measured = fmt.Sprintf("A lone random read takes %s for %s and %s for %s.",
		millis(small.Latency.MeanMs), size(small.Bytes), millis(large.Latency.MeanMs), size(large.Bytes))
	e.meaning = fmt.Sprintf("One thread gets about %s uncached reads a second, and a byte takes %.0f times as long in a small read as in a large one. "+
		"Use GetMany, batches or more threads instead of one small call after another.",
		report.Number(min(1000/small.Latency.MeanMs, float64(f.IOPS))),
		small.Latency.MeanMs/float64(small.Bytes)/(large.Latency.MeanMs/float64(large.Bytes)))
	return e
}

func (f Full) sustainedExperiment() experiment {
	s := f.Sustained
	e := experiment{
		title:    "Sustained writes",
		method:   fmt.Sprintf("%d writers send random %s writes without a pause.", sustainedWriters, size(largeBytes)),
		measured: fmt.Sprintf("%s were written, too few to show a trend.", humanize.IBytes(uint64(s.WrittenBytes))),
		meaning:  cutShortAdvice,
	}
	if len(s.Seconds) < minSustainedSpans {
		return e
	}
	rates := report.Series{Name: "written"}
	for _, rate := range s.BytesPerSec {
		rates.Values = append(rates.Values, rate/1e6)
	}
	e.charts = report.Row{report.Lines{
		Title: "Throughput over time", X: report.Axis{Label: "seconds"}, Y: report.Axis{Label: "MB/s"},
		At: s.Seconds, Series: []report.Series{rates}, Limits: f.bandwidthLevel(),
	}}
	third := len(rates.Values) / 3
	first, last := median(rates.Values[:third]), median(rates.Values[len(rates.Values)-third:])
	e.measured = fmt.Sprintf("%s MB/s at first and %s MB/s at the end of %s, which is %.2g times the free space.",
		report.Number(first), report.Number(last), humanize.IBytes(uint64(s.WrittenBytes)), float64(s.WrittenBytes)/float64(s.FreeBytes))
	switch {
	case last < (1-notableRate)*first:
		e.meaning = "Writes slow down over time, as when burst credits or a device's spare blocks run out. Plan on the later rate."
	case s.WrittenBytes < sustainedPasses*s.FreeBytes:
		e.meaning = "Writes held their rate for this long. Only a --write-limit of over three times the volume's size can rule out a later slowdown."
	default:
		e.meaning = "Writes hold their rate: there is no need to keep space or budget spare for the device's garbage collection."
	}
	return e
}

func (f Full) patternExperiment() experiment {
	e := experiment{
		title:  "Random against sequential writes",
		method: "Each pattern is written as fast as the volume takes it. A test that the write limit cut short has no bar.",
	}
	for _, depth := range patternDepths {
		chart := report.Bars{
			Title: fmt.Sprintf("Depth %d", depth), Y: report.Axis{Label: "MB/s"},
			Groups: labels(patternSizes, size), Limits: f.bandwidthLevel(),
		}
		for _, sequential := range []bool{false, true} {
			tests := where(f.Pattern, func(t Test) bool { return t.Depth == depth && t.Sequential == sequential })
			chart.Series = append(chart.Series, series(patternName(sequential, depth), tests, f.megabytesPerSec))
		}
		e.charts = append(e.charts, chart)
	}
	var ratios []float64
	for pair := range slices.Chunk(f.Pattern, 2) {
		if random, sequential := pair[0], pair[1]; f.hasRate(random) && f.hasRate(sequential) {
			ratios = append(ratios, random.PerSec/sequential.PerSec)
		}
	}
	if len(ratios) == 0 {
		e.measured, e.meaning = "The write limit cut every test short.", cutShortAdvice
		return e
	}
	typical := median(ratios)
	e.measured = fmt.Sprintf("Random writes ran at %.2f times the rate of sequential ones (%.2f to %.2f over %d settings).",
		typical, slices.Min(ratios), slices.Max(ratios), len(ratios))
	switch {
	case typical > 1+notableRate:
		e.meaning = "Random writes are faster here. That helps many small durable writes at once, but not Sluice's large table writes."
	case typical < 1-notableRate:
		e.meaning = "Sequential writes are faster here, and that is how Sluice writes its log and tables."
	default:
		e.meaning = "The order of writes makes little difference: their number and size are what count."
	}
	return e
}

func (f Full) mixExperiment() experiment {
	e := experiment{
		title:  "Read-write mix",
		method: "A deep queue of random requests, a growing share of them writes. A test that the write limit cut short has no bar.",
	}
	small, large := ofSize(f.Mix, pageBytes), ofSize(f.Mix, mixBytes)
	operations := series("reads and writes", small, f.requestsPerSec)
	bytes := series("reads and writes", large, f.megabytesPerSec)
	groups := labels(writePercents, func(p int) string { return fmt.Sprintf("%d%% writes", p) })
	e.charts = report.Row{
		report.Bars{Title: size(pageBytes) + " requests", Y: report.Axis{Label: "IOPS"}, Groups: groups,
			Series: []report.Series{operations}, Limits: level(f.IOPSLimited, float64(f.IOPS))},
		report.Bars{Title: size(mixBytes) + " requests", Y: report.Axis{Label: "MB/s"}, Groups: groups,
			Series: []report.Series{bytes}, Limits: f.bandwidthLevel()},
	}
	ops, mb := measuredOnly(operations), measuredOnly(bytes)
	if len(ops) < 2 || len(mb) < 2 {
		e.measured, e.meaning = "The write limit cut the tests with writes short.", cutShortAdvice
		return e
	}
	e.measured = fmt.Sprintf("Across the mixes, %s to %s IOPS and %s to %s MB/s.",
		report.Number(slices.Min(ops)), report.Number(slices.Max(ops)), report.Number(slices.Min(mb)), report.Number(slices.Max(mb)))
	e.meaning = "Reads and writes draw on the same totals, so a byte that compression saves on writing is a byte more for reading."
	if min(slices.Min(ops)/slices.Max(ops), slices.Min(mb)/slices.Max(mb)) < 1-notableRate {
		e.meaning = "The rate depends on the mix. The summary's figures are for reads: if you write much, plan on the lowest bars here."
	}
	return e
}

func (f Full) overloadExperiment() experiment {
	e := experiment{
		title: "Oversubscription",
		method: fmt.Sprintf("Evenly spaced random reads, from half the measured rate to well above it. "+
			"At most %d are in flight, and the time that others wait to be sent is not counted.", deepQueue),
	}
	var growths []float64
	for _, bytes := range []int{pageBytes, largeBytes} {
		tests := ofSize(f.Overload, bytes)
		e.charts = append(e.charts, latencyBars(size(bytes)+" reads, by offered load", tests,
			labels(loadPercents, func(p int) string { return fmt.Sprintf("%d%%", p) })))
		under := where(tests, func(t Test) bool { return t.LoadPercent < 100 })
		growths = append(growths, tests[len(tests)-1].Latency.P999Ms/median(series("", under, tailMs).Values))
	}
	e.measured = fmt.Sprintf("At %d%% of the measured rate, P99.9 grows by a factor of %.3g for small reads and %.3g for large ones.",
		slices.Max(loadPercents), growths[0], growths[1])
	switch {
	case slices.Max(growths) < notableTail:
		e.meaning = "Offering too much brings no stalls here: the excess only waits its turn."
	case f.Limited():
		e.meaning = "Asking for more than the budget buys nothing and makes reads stall. Give the store the budget above, so that it stays below it."
	default:
		e.meaning = "Past its top speed the device makes requests queue, as any does. That is not a provider's limit."
	}
	return e
}

func (f Full) refillExperiment() experiment {
	e := experiment{
		title:  "Refill interval",
		method: fmt.Sprintf("Small reads at %.0f%% of the measured rate, each interval's share sent in one burst.", 100*burstLoad),
	}
	chart := latencyBars("By interval between bursts", f.Refill, labels(burstMillis, func(ms int) string { return millis(float64(ms)) }))
	e.charts = report.Row{chart}

	longest := f.Refill[0]
	calm := quantile(slices.Sorted(slices.Values(series("", f.Refill, tailMs).Values)), 0.25)
	settled := where(f.Refill, func(t Test) bool { return t.Latency.P999Ms <= notableTail*calm })[0]
	e.measured = fmt.Sprintf("P99.9 is %s with bursts %s apart", millis(longest.Latency.P999Ms), millis(float64(longest.IntervalMs)))
	if settled == longest {
		e.measured += ", and not much lower with shorter intervals."
		e.meaning = "Bursts cost little on this device."
		return e
	}
	e.measured += fmt.Sprintf(", and first settles at %s apart, to %s.", millis(float64(settled.IntervalMs)), millis(settled.Latency.P999Ms))
	e.meaning = "An average within the budget is not enough: long bursts stall. Sluice's default limiter spaces requests evenly; " +
		"other programs on this volume should too."
	return e
}
