// Package ycsb runs the Yahoo! Cloud Serving Benchmark's core workloads against
// any ordered key-value [Store]. It is not a stable API.
//
// Property names, key distributions and summary lines are go-ycsb's. The loop
// around them is our own, because that one would distort the figures; docs/ycsb.md
// lists how. Records are numbered from zero with no gaps, a request only ever
// names a record that exists, and every value read is checked, so a missing or
// wrong record fails the run.
package ycsb
