//go:build cgo

package engine

// Cgo reports whether Pebble has its C parts: manual memory, and ZSTD.
const Cgo = true
