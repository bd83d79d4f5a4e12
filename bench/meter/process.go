package meter

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// CPUTime returns this process's user and system time so far.
func CPUTime() (time.Duration, error) {
	var usage unix.Rusage
	err := unix.Getrusage(unix.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), err
}

// PeakRSS returns the most resident memory, in bytes, that this process has had.
// Getrusage's figure would include the parent's from before the exec.
func PeakRSS() (int64, error) {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib int64
	if _, err := fmt.Sscan(rest, &kib); err != nil {
		return 0, fmt.Errorf("VmHWM in /proc/self/status: %w", err)
	}
	return kib << 10, nil
}

// TouchMemory uses and frees n bytes. A virtual machine may give free pages back to its
// host, and the next process to touch them then pays many times the usual cost.
func TouchMemory(n int) error {
	memory, err := unix.Mmap(-1, 0, n, unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return err
	}
	_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // only quicker
	for i := 0; i < n; i += os.Getpagesize() {
		memory[i] = 1
	}
	return unix.Munmap(memory)
}

// ResetPeakRSS makes PeakRSS start again from the present resident memory.
func ResetPeakRSS() error { return os.WriteFile("/proc/self/clear_refs", []byte("5"), 0) }
