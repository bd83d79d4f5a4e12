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

// unmapMemory takes any whole pages of a mapping.
func unmapMemory(b []byte) {
	if err := unix.MunmapPtr(unsafe.Pointer(&b[0]), uintptr(len(b))); err != nil {
		panic(fmt.Sprintf("sluice: unmapping %d bytes: %v", len(b), err))
	}
}
