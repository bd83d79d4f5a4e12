package metrics

import (
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/sluice/sluice/db"
)

// Store is the part of a *db.DB that a Collector reads.
type Store interface {
	Stats() db.Stats
	Err() error
}

// Collector is a prometheus.Collector for one store. A scrape calls Stats once.
type Collector struct {
	store Store
	descs map[*family]*prometheus.Desc
}

// NewCollector returns a collector whose series all carry the label store=name.
// Stores in one registry need different names.
func NewCollector(name string, store Store) *Collector {
	c := &Collector{store: store, descs: make(map[*family]*prometheus.Desc, len(families))}
	for _, f := range families {
		c.descs[f] = prometheus.NewDesc(f.name, f.help, f.labels, prometheus.Labels{"store": name})
	}
	return c
}

// Describe implements prometheus.Collector.
func (c *Collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range c.descs {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (c *Collector) Collect(out chan<- prometheus.Metric) {
	s, stats := scrape{c.descs, out}, c.store.Stats()
	s.flag(writable, c.store.Err() == nil)
	s.duration(uptime, stats.Uptime)
	for _, v := range stats.Volumes {
		// A path may hold any bytes, but a label must be UTF-8.
		s.volume(strings.ToValidUTF8(v.Dir, "\uFFFD"), v)
	}
	s.tree(stats.Tree)
	s.reads(stats.Reads)
	s.writes(stats.Writes)
	s.memory(stats.Memory)
}

// scrape sends the samples of one Collect call.
type scrape struct {
	descs map[*family]*prometheus.Desc
	out   chan<- prometheus.Metric
}

func (s scrape) value(f *family, v float64, labels ...string) {
	s.out <- prometheus.MustNewConstMetric(s.descs[f], f.kind, v, labels...)
}

func (s scrape) count(f *family, n int64, labels ...string) {
	s.value(f, float64(n), labels...)
}

func (s scrape) duration(f *family, d time.Duration, labels ...string) {
	s.value(f, d.Seconds(), labels...)
}

func (s scrape) flag(f *family, set bool, labels ...string) {
	var v float64
	if set {
		v = 1
	}
	s.value(f, v, labels...)
}

// limit leaves out a limit that is unknown or absent, so that no query divides by it.
func (s scrape) limit(f *family, n int64, labels ...string) {
	if n > 0 {
		s.count(f, n, labels...)
	}
}

func (s scrape) histogram(f *family, h db.Histogram) {
	buckets := make(map[float64]uint64, len(h.Counts))
	var total uint64
	for i, n := range h.Counts {
		total += uint64(n)
		if i < len(h.Counts)-1 { // the last bucket is +Inf, which is implied
			buckets[float64(int64(1)<<i)/1e6] = total
		}
	}
	s.out <- prometheus.MustNewConstHistogram(s.descs[f], total, h.Sum.Seconds(), buckets)
}
