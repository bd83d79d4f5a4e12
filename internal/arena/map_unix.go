//go:build unix

package arena

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

func mapMemory(n int) []byte {
	p, err := unix.MmapPtr(-1, 0, nil, uintptr(n), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		panic(fmt.Sprintf("sluice: out of memory mapping %d bytes: %v", n, err)) // as make would
	}
	return unsafe.Slice((*byte)(p), n)
}

// mapAligned maps n bytes that start on a huge page. Linux does so unasked only from version 6.7.
func mapAligned(n int) []byte { return keepAligned(mapMemory(n+hugePageBytes), n) }

// keepAligned unmaps all of mapping but the n bytes that start at its first huge page.
func keepAligned(mapping []byte, n int) []byte {
	start := int(-uintptr(unsafe.Pointer(&mapping[0])) % hugePageBytes)
	unmapMemory(mapping[:start])
	unmapMemory(mapping[start+n:])
	return mapping[start : start+n : start+n]
}

// unmapMemory takes any whole pages of a mapping.
func unmapMemory(b []byte) {
	if len(b) == 0 {
		return
	}
	if err := unix.MunmapPtr(unsafe.Pointer(&b[0]), uintptr(len(b))); err != nil {
		panic(fmt.Sprintf("sluice: unmapping %d bytes: %v", len(b), err))
	}
}
