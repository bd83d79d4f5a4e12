//go:build race

package rig

// Race reports whether the race detector is on, which distorts memory use.
const Race = true
