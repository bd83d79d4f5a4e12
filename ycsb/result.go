package ycsb

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// Result holds the figures of one phase. Only operations that succeeded and
// passed their check count towards them.
type Result struct {
	Workload string `json:"workload"`
	Threads  int    `json:"threads"`
	Target   int64  `json:"target,omitempty"`
	Seed     uint64 `json:"seed"`
	Durable  bool   `json:"durable"`

	Elapsed   time.Duration    `json:"elapsed_ns"` // for Load, with its final sync
	OpsPerSec float64          `json:"ops_per_sec"`
	Total     Latency          `json:"total"`
	Kinds     map[Kind]Latency `json:"kinds"` // those that occurred

	Scanned  int64 `json:"scanned"`   // records that scans returned
	NotFound int64 `json:"not_found"` // requests for a record that was missing; the first stops the run
	Records  int64 `json:"records"`   // in the store afterwards
}

// Latency summarizes how long operations took, to within 1%.
type Latency struct {
	Count int64         `json:"count"`
	Mean  time.Duration `json:"mean_ns"`
	Min   time.Duration `json:"min_ns"`
	P50   time.Duration `json:"p50_ns"`
	P90   time.Duration `json:"p90_ns"`
	P95   time.Duration `json:"p95_ns"`
	P99   time.Duration `json:"p99_ns"`
	P999  time.Duration `json:"p999_ns"`
	P9999 time.Duration `json:"p9999_ns"`
	Max   time.Duration `json:"max_ns"`
}

// Two digits over this range keep a histogram near 40 KiB.
const (
	latencyDigits  = 2
	longestLatency = 24 * time.Hour
)

func newHistogram() *hdrhistogram.Histogram {
	return hdrhistogram.New(1, int64(longestLatency), latencyDigits)
}

// Timings holds how long one thread's operations took. The zero value is ready.
type Timings struct {
	kinds [kindCount]*hdrhistogram.Histogram // nil until the first of its kind
}

// Record adds one operation.
func (t *Timings) Record(kind Kind, d time.Duration) {
	if t.kinds[kind] == nil {
		t.kinds[kind] = newHistogram()
	}
	_ = t.kinds[kind].RecordValue(int64(min(max(d, 0), longestLatency))) // fails only out of range
}

func summarize(h *hdrhistogram.Histogram) Latency {
	at := func(percentile float64) time.Duration { return time.Duration(h.ValueAtPercentile(percentile)) }
	return Latency{
		Count: h.TotalCount(), Mean: time.Duration(h.Mean()), Min: time.Duration(h.Min()), Max: time.Duration(h.Max()),
		P50: at(50), P90: at(90), P95: at(95), P99: at(99), P999: at(99.9), P9999: at(99.99),
	}
}

// NewResult returns the rate and latencies of threads that worked for the same time.
func NewResult(name string, elapsed time.Duration, threads []*Timings) Result {
	r := Result{Workload: name, Threads: len(threads), Elapsed: elapsed, Kinds: map[Kind]Latency{}}
	total := newHistogram()
	for kind := range kindCount {
		merged := newHistogram()
		for _, t := range threads {
			if h := t.kinds[kind]; h != nil {
				merged.Merge(h)
			}
		}
		if merged.TotalCount() > 0 {
			r.Kinds[kind] = summarize(merged)
			total.Merge(merged)
		}
	}
	r.Total = summarize(total)
	r.OpsPerSec = r.rate(r.Total.Count)
	return r
}

func (p *phase) result() Result {
	var threads []*Timings
	for _, w := range p.workers {
		threads = append(threads, &w.timings)
	}
	r := NewResult(p.Name, p.elapsed, threads)
	r.Target, r.Seed, r.Durable = p.Target, p.Seed, p.Durable
	for _, w := range p.workers {
		r.Scanned += w.scanned
		r.NotFound += w.notFounds
	}
	return r
}

func (r Result) rate(count int64) float64 {
	if r.Elapsed == 0 {
		return 0
	}
	return float64(count) / r.Elapsed.Seconds()
}

// Summary returns go-ycsb's summary lines: one for each kind of operation, and TOTAL.
func (r Result) Summary() string {
	var b strings.Builder
	line := func(name string, l Latency) {
		fmt.Fprintf(&b, "%-6s - Takes(s): %.1f, Count: %d, OPS: %.1f, Avg(us): %d, Min(us): %d, Max(us): %d, "+
			"50th(us): %d, 90th(us): %d, 95th(us): %d, 99th(us): %d, 99.9th(us): %d, 99.99th(us): %d\n",
			name, r.Elapsed.Seconds(), l.Count, r.rate(l.Count),
			l.Mean.Microseconds(), l.Min.Microseconds(), l.Max.Microseconds(),
			l.P50.Microseconds(), l.P90.Microseconds(), l.P95.Microseconds(),
			l.P99.Microseconds(), l.P999.Microseconds(), l.P9999.Microseconds())
	}
	for _, kind := range slices.Sorted(maps.Keys(r.Kinds)) {
		line(kind.String(), r.Kinds[kind])
	}
	line("TOTAL", r.Total)
	if r.NotFound > 0 {
		fmt.Fprintf(&b, "NOT_FOUND - Count: %d\n", r.NotFound)
	}
	return b.String()
}
