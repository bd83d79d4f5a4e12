//go:build unix

package vfs

import (
	"math"

	"golang.org/x/sys/unix"
)

// DescriptorLimit returns how many files the process may have open, or 0 if that is not known.
func DescriptorLimit() int {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return 0
	}
	return int(min(limit.Cur, math.MaxInt32))
}
