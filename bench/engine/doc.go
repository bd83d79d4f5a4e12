// Package engine opens Sluice and its peers as ycsb stores, each with the best
// settings that we know for a cloud volume. It is not a stable API.
//
// An engine is never closed. It has a process to itself and its files are
// deleted afterwards, so flushing on the way out would only waste time.
package engine
