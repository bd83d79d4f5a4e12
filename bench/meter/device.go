package meter

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/vfs/emulate"
)

// IO counts a device's work, whichever process asked for it.
type IO struct {
	Reads      int64 `json:"reads"`
	Writes     int64 `json:"writes"`
	ReadBytes  int64 `json:"read_bytes"`
	WriteBytes int64 `json:"write_bytes"`
	BilledOps  int64 `json:"billed_ops"` // from the kernel's counters, one a request
	Throttled  int64 `json:"throttled"`  // known only on an emulated volume
}

// Since returns the work done after earlier was read.
func (io IO) Since(earlier IO) IO {
	return IO{
		io.Reads - earlier.Reads, io.Writes - earlier.Writes,
		io.ReadBytes - earlier.ReadBytes, io.WriteBytes - earlier.WriteBytes,
		io.BilledOps - earlier.BilledOps, io.Throttled - earlier.Throttled,
	}
}

// Bytes returns the bytes read and written.
func (io IO) Bytes() int64 { return io.ReadBytes + io.WriteBytes }

// A Source is where a device's counters come from.
type Source string

// The sources.
const (
	Emulated  Source = "emulated volume"
	InProcess Source = "volume emulated in the process"
	Kernel    Source = "/proc/diskstats"
	None      Source = "no block device" // such as tmpfs or overlayfs: every counter stays zero
)

// A Device is the one under a directory.
type Device struct {
	Source Source
	Read   func() (IO, error)
}

// FindDevice returns the device under dir.
func FindDevice(dir string) (Device, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Device{}, err
	}
	for mount := dir; mount != "/"; mount = filepath.Dir(mount) {
		path := mount + ".volume/fuse/stats"
		if _, err := os.Stat(path); err == nil {
			return Device{Emulated, func() (IO, error) { return readEmulated(path) }}, nil
		}
	}
	var stat unix.Stat_t
	if err := unix.Stat(dir, &stat); err != nil {
		return Device{}, fmt.Errorf("%s: %w", dir, err)
	}
	read := func() (IO, error) {
		text, err := os.ReadFile(string(Kernel))
		if err != nil {
			return IO{}, err
		}
		return parseDiskstats(string(text), unix.Major(stat.Dev), unix.Minor(stat.Dev))
	}
	if _, err := read(); err != nil {
		return Device{None, func() (IO, error) { return IO{}, nil }}, nil
	}
	return Device{Kernel, read}, nil
}

// InProcessDevice returns a volume's own counters as a Device.
func InProcessDevice(volume *emulate.FS) Device {
	return Device{InProcess, func() (IO, error) {
		s := volume.Stats()
		return IO{s.Reads, s.Writes, s.ReadBytes, s.WriteBytes, s.BilledOps, s.Throttled}, nil
	}}
}

func readEmulated(path string) (io IO, err error) {
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &io)
	}
	return io, err
}

func parseDiskstats(text string, wantMajor, wantMinor uint32) (IO, error) {
	const sectorBytes = 512 // in this file, whatever the device's own
	for line := range strings.Lines(text) {
		var (
			major, minor uint32
			skip         string
			io           IO
		)
		_, err := fmt.Sscan(line, &major, &minor, &skip, &io.Reads, &skip, &io.ReadBytes, &skip, &io.Writes, &skip, &io.WriteBytes)
		if err == nil && major == wantMajor && minor == wantMinor {
			io.ReadBytes *= sectorBytes
			io.WriteBytes *= sectorBytes
			io.BilledOps = io.Reads + io.Writes
			return io, nil
		}
	}
	return IO{}, fmt.Errorf("no device %d:%d in %s", wantMajor, wantMinor, Kernel)
}
