// Package background runs a store's own work: flushes, merges and upkeep.
//
// It decides nothing. It describes the store to packages pressure and compaction,
// carries out what they answer with package build, and hands the result to the tree as an edit.
package background
