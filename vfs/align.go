package vfs

import (
	"errors"
	"unsafe"
)

// MinReadAlign is the smallest logical block of any device.
const MinReadAlign = 512

// ErrMisaligned refuses a read or write that is not Aligned.
var ErrMisaligned = errors.New("offset, length or memory is not aligned")

// AlignUp rounds n up to a multiple of align, a power of two.
func AlignUp[T int | int64](n, align T) T { return (n + align - 1) &^ (align - 1) }

func address(p []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(p))) }

// Aligned reports whether a device with blocks of align bytes can move p at off.
// Every FS checks it, so that a mistake shows even where the device would forgive it.
func Aligned(p []byte, off int64, align int) bool {
	bits := uintptr(off) | uintptr(len(p))
	if len(p) > 0 {
		bits |= address(p)
	}
	return off >= 0 && bits&uintptr(align-1) == 0
}
