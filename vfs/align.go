package vfs

import (
	"errors"
	"unsafe"
)

// minReadAlign is the smallest logical block of any device.
const minReadAlign = 512

var errMisaligned = errors.New("offset, length or memory is not aligned")

func alignUp[T int | int64](n, align T) T { return (n + align - 1) &^ (align - 1) }

func address(p []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(p))) }

// aligned reports whether a device with blocks of align bytes can move p at off.
// Every FS checks it, so that a mistake shows even where the device would forgive it.
func aligned(p []byte, off int64, align int) bool {
	bits := uintptr(off) | uintptr(len(p))
	if len(p) > 0 {
		bits |= address(p)
	}
	return off >= 0 && bits&uintptr(align-1) == 0
}
