// Package shape generates workloads with the keys, values and mixes of real programs,
// which differ from YCSB's: values are small, many reads find nothing, and hot keys
// may lie together. It is not a stable API.
//
// Each shape has a file of its own, which names its source. A [Run] fills a store and
// then drives it. The n-th request is the same for every engine, and every read is checked.
package shape
