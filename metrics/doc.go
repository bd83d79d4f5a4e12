// Package metrics exports a store's statistics to Prometheus.
//
// Register one [Collector] for each store. The file dashboard.json in this
// directory is a Grafana dashboard over the same metrics, and docs/metrics.md
// lists them.
package metrics
