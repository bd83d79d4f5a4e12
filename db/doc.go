// Package db is Sluice's API: an embedded, ordered key-value store that keeps all of
// its I/O within the bandwidth and IOPS of a cloud block volume.
//
// Keys order bytewise, and empty keys and values are legal. A DB, a Snapshot and a Pool
// are safe for concurrent use; a Batch, an Iterator and an Ingester are not. Every call
// returns when its context ends. Costs are given in device operations.
package db
