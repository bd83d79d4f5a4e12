// Package engine opens Sluice and its peers as stores for ycsb and shape, each with
// the best settings that we know for a cloud volume. It is not a stable API.
package engine
