//go:build unix

package arena

import (
	"fmt"

	"golang.org/x/sys/unix"
)

func mapMemory(n int) []byte {
	b, err := unix.Mmap(-1, 0, n, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		panic(fmt.Sprintf("sluice: out of memory mapping %d bytes: %v", n, err)) // as make would
	}
	return b
}

func unmapMemory(b []byte) {
	if err := unix.Munmap(b); err != nil {
		panic(fmt.Sprintf("sluice: unmapping %d bytes: %v", len(b), err))
	}
}
