package vfs

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

const (
	zfsMagic       = 0x2fc12fc1
	zfsVersionPath = "/sys/module/zfs/version"
)

// availableBytes multiplies by the unit of the counts. Bsize is only the best size for a request.
func availableBytes(stat *unix.Statfs_t) int64 { return int64(stat.Bavail) * int64(stat.Frsize) }

// cachesAnyway reports whether the file system of fd accepts O_DIRECT and still serves reads from memory.
func cachesAnyway(fd uintptr) bool {
	var stat unix.Statfs_t
	if unix.Fstatfs(int(fd), &stat) != nil {
		return false
	}
	switch uint32(stat.Type) {
	case unix.TMPFS_MAGIC, unix.RAMFS_MAGIC:
		return true
	case zfsMagic:
		version, _ := os.ReadFile(zfsVersionPath) // an unknown version counts as old
		return !zfsHasDirectIO(string(version))
	}
	return false
}

func zfsHasDirectIO(version string) bool {
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil {
		return false
	}
	return major > 2 || major == 2 && minor >= 3
}
