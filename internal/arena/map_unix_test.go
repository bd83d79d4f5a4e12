//go:build unix

package arena

import (
	"os"
	"testing"
	"unsafe"
)

// The kernel that runs this may align large mappings itself, so each offset is made by hand.
func TestSlabIsAlignedWhereverItIsMapped(t *testing.T) {
	page := os.Getpagesize()
	for _, skip := range []int{0, page, hugePageBytes / 2, hugePageBytes - page} {
		mapping := mapMemory(skip + 2*hugePageBytes)
		unmapMemory(mapping[:skip])
		slab := keepAligned(mapping[skip:], hugePageBytes)
		if address := uintptr(unsafe.Pointer(&slab[0])); address%hugePageBytes != 0 || cap(slab) != hugePageBytes {
			t.Errorf("%d bytes at %#x", cap(slab), address)
		}
		slab[0], slab[len(slab)-1] = 1, 1
		unmapMemory(slab)
	}
}
