package report

import (
	"fmt"
	"math"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/bench/meter"
	"github.com/sluice/sluice/bench/result"
	"github.com/sluice/sluice/ycsb"
)

// A Metric is one figure of a phase.
type Metric struct {
	title  string
	better direction
	value  func(result.Settings, result.Phase) float64 // absent where it does not apply
	format func(float64) string
}

type direction int

const (
	neither direction = iota
	higher
	lower
)

var absent = math.NaN()

// The metrics that a chart can show.
var (
	Throughput = Metric{"Operations a second", higher, throughput, count}
	P99        = latency("P99 latency", headline, func(l ycsb.Latency) time.Duration { return l.P99 })
	P999       = latency("P99.9 latency", headline, func(l ycsb.Latency) time.Duration { return l.P999 })
	Elapsed    = Metric{"Time taken", lower, elapsed, duration}
	Disk       = Metric{"Size on disk at the end", lower, plain(func(p result.Phase) int64 { return p.DiskBytes }), gigabytes}
	PeakDisk   = Metric{"Peak size on disk", lower, plain(func(p result.Phase) int64 { return p.PeakDiskBytes }), gigabytes}
)

var (
	worst       = latency("Worst latency", headline, func(l ycsb.Latency) time.Duration { return l.Max })
	writeP999   = latency("P99.9 latency of writes", writes, func(l ycsb.Latency) time.Duration { return l.P999 })
	deviceOps   = Metric{"Device operations for each user operation", lower, onDevice(perOp(func(p result.Phase) int64 { return p.Device.BilledOps })), number}
	deviceBytes = Metric{"Device bytes for each user operation", lower, onDevice(perOp(func(p result.Phase) int64 { return p.Device.Bytes() })), count}
	throttled   = Metric{"Requests that the volume throttled", neither, throttledShare, percent}
	budgetUsed  = Metric{"Share used of the tighter budget", neither, onDevice(budgetShare), percent}
	cpu         = Metric{"Processor time for each user operation", lower, perOp(func(p result.Phase) int64 { return int64(p.CPUTime) }), duration}
	peakRSS     = Metric{"Peak resident memory so far", lower, plain(func(p result.Phase) int64 { return p.PeakRSSBytes }), mebibytes}

	tables = []Metric{Throughput, Elapsed, P99, P999, worst, writeP999, deviceOps, deviceBytes, throttled, budgetUsed, Disk, PeakDisk, cpu, peakRSS}
)

type valueFunc = func(result.Settings, result.Phase) float64

func plain(get func(result.Phase) int64) valueFunc {
	return func(_ result.Settings, p result.Phase) float64 { return float64(get(p)) }
}

func perOp(get func(result.Phase) int64) valueFunc {
	return func(_ result.Settings, p result.Phase) float64 {
		return ratio(float64(get(p)), float64(p.YCSB.Total.Count))
	}
}

func onDevice(value valueFunc) valueFunc {
	return func(s result.Settings, p result.Phase) float64 {
		if s.Device == meter.None {
			return absent
		}
		return value(s, p)
	}
}

func ratio(a, b float64) float64 {
	if b <= 0 {
		return absent
	}
	return a / b
}

func throughput(_ result.Settings, p result.Phase) float64 {
	if p.YCSB.Total.Count == 0 {
		return absent
	}
	return p.YCSB.OpsPerSec
}

// elapsed applies to the phases that have no time limit: the first, and one with no requests.
func elapsed(_ result.Settings, p result.Phase) float64 {
	if p.Name != "Load" && p.YCSB.Total.Count > 0 {
		return absent
	}
	return float64(p.Elapsed)
}

func throttledShare(s result.Settings, p result.Phase) float64 {
	if s.Device != meter.Emulated && s.Device != meter.InProcess {
		return absent
	}
	return ratio(float64(p.Device.Throttled), float64(p.Device.Reads+p.Device.Writes))
}

func budgetShare(s result.Settings, p result.Phase) float64 {
	if p.YCSB.Total.Count == 0 { // Settle's counters run on past its Elapsed
		return absent
	}
	share := func(used, perSec int64) float64 { return ratio(float64(used), float64(perSec)*p.Elapsed.Seconds()) }
	return pick(higher, share(p.Device.Bytes(), s.Budget.BytesPerSec), share(p.Device.BilledOps, s.Budget.IOPS))
}

// pick returns the better of two values, either of which may be absent.
func pick(better direction, a, b float64) float64 {
	if math.IsNaN(a) || better == higher && b > a || better == lower && b < a {
		return b
	}
	return a
}

func latency(title string, of func(ycsb.Result) ycsb.Latency, at func(ycsb.Latency) time.Duration) Metric {
	return Metric{title, lower, func(_ result.Settings, p result.Phase) float64 {
		if l := of(p.YCSB); l.Count > 0 {
			return float64(at(l))
		}
		return absent
	}, duration}
}

// headline is the latency of reads or scans. In a phase with neither, or at a
// fixed rate, where every request can be held up by any other, it is that of all operations.
func headline(r ycsb.Result) ycsb.Latency {
	if l := firstOf(r, ycsb.Read, ycsb.Scan); l.Count > 0 && r.Target == 0 {
		return l
	}
	return r.Total
}

func writes(r ycsb.Result) ycsb.Latency { return firstOf(r, ycsb.Update, ycsb.Insert) }

func firstOf(r ycsb.Result, a, b ycsb.Kind) ycsb.Latency {
	if l, ok := r.Kinds[a]; ok {
		return l
	}
	return r.Kinds[b]
}

// show formats a value that may be absent.
func show(format func(float64) string, v float64) string {
	if math.IsNaN(v) {
		return ""
	}
	return format(v)
}

func count(v float64) string     { return humanize.Comma(int64(math.Round(v))) }
func percent(v float64) string   { return fmt.Sprintf("%.2f%%", 100*v) }
func gigabytes(v float64) string { return fmt.Sprintf("%.2f GB", v/1e9) }
func mebibytes(v float64) string { return count(v/(1<<20)) + " MiB" }
func multiple(v float64) string  { return number(v) + "×" }

// number keeps about three digits.
func number(v float64) string {
	switch {
	case v >= 100 || v == 0:
		return count(v)
	case v >= 10:
		return fmt.Sprintf("%.1f", v)
	case v >= 0.1:
		return fmt.Sprintf("%.2f", v)
	}
	return fmt.Sprintf("%.4f", v)
}

func duration(ns float64) string {
	switch {
	case ns >= 1e9 || ns == 0:
		return number(ns/1e9) + " s"
	case ns >= 1e6:
		return number(ns/1e6) + " ms"
	}
	return number(ns/1e3) + " µs"
}
