package probe

import (
	"math"
	"slices"
	"sort"
	"time"
)

// A trace is a job's requests in the order that they completed.
type trace []sample

// doneBy counts the requests completed before at.
func (t trace) doneBy(at time.Duration) int {
	return sort.Search(len(t), func(i int) bool { return t[i].done >= at })
}

// between returns the requests completed in [from, to).
func (t trace) between(from, to time.Duration) trace { return t[t.doneBy(from):t.doneBy(to)] }

// rate returns the requests completed a second in [from, to).
func (t trace) rate(from, to time.Duration) float64 {
	return float64(len(t.between(from, to))) / (to - from).Seconds()
}

// end returns when the last request completed. The trace must not be empty.
func (t trace) end() time.Duration { return t[len(t)-1].done }

// Latency sums up how long requests took, from being sent to completing.
type Latency struct {
	Requests int     `json:"requests"`
	MeanMs   float64 `json:"mean_ms"`
	MedianMs float64 `json:"median_ms"`
	P999Ms   float64 `json:"p999_ms"` // the maximum, with fewer than 1,000 requests
}

// latency sums up a trace that is not empty.
func (t trace) latency() Latency {
	ms := make([]float64, len(t))
	for i, s := range t {
		ms[i] = milliseconds(s.latency)
	}
	slices.Sort(ms)
	return Latency{Requests: len(t), MeanMs: mean(ms), MedianMs: quantile(ms, 0.5), P999Ms: quantile(ms, 0.999)}
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func mean(values []float64) float64 {
	var sum float64
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

func median(values []float64) float64 { return quantile(slices.Sorted(slices.Values(values)), 0.5) }

func quantile(sorted []float64, q float64) float64 {
	return sorted[int(math.Ceil(q*float64(len(sorted))))-1]
}
