package vfs

import (
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
)

var systemFiles = os.DirFS("/")

// cgroupFiles names what one version of control groups says about memory.
type cgroupFiles struct {
	mount, limit, usage string
	cacheFields         [2]string // of memory.stat
}

var (
	cgroupV1 = cgroupFiles{"sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", [2]string{"total_active_file", "total_inactive_file"}}
	cgroupV2 = cgroupFiles{"sys/fs/cgroup", "memory.max", "memory.current", [2]string{"active_file", "inactive_file"}}
)

// spareMemory returns the memory that is free or holds cached files, on the machine and
// within the limit of each control group around the process. It is at least a page.
func spareMemory(root fs.FS) int64 {
	availableKiB, _ := numberAfter(root, "proc/meminfo", "MemAvailable:")
	spare := availableKiB << 10
	groups, _ := fs.ReadFile(root, "proc/self/cgroup") // without it, no limit is known
	for line := range strings.Lines(string(groups)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3) // hierarchy, controllers, path
		switch {
		case len(fields) < 3:
		case fields[1] == "":
			spare = cgroupV2.bound(root, fields[2], spare)
		case fields[1] == "memory":
			spare = cgroupV1.bound(root, fields[2], spare)
		}
	}
	return max(spare, pageBytes)
}

// bound lowers spare to what a group and its ancestors leave. In a container the
// group's own files are often at the top of the mount, whatever its path.
func (c cgroupFiles) bound(root fs.FS, group string, spare int64) int64 {
	for group = path.Join("/", group); ; group = path.Dir(group) {
		dir := path.Join(c.mount, group)
		if limit, limited := numberAfter(root, path.Join(dir, c.limit), ""); limited {
			used, _ := numberAfter(root, path.Join(dir, c.usage), "")
			for _, field := range c.cacheFields {
				cached, _ := numberAfter(root, path.Join(dir, "memory.stat"), field+" ")
				used -= cached
			}
			spare = min(spare, limit-max(used, 0))
		}
		if group == "/" {
			return spare
		}
	}
}

// numberAfter returns the number on the first line of a file that begins with label.
func numberAfter(root fs.FS, name, label string) (n int64, ok bool) {
	text, _ := fs.ReadFile(root, name) // a missing file has no such line
	for line := range strings.Lines(string(text)) {
		rest, found := strings.CutPrefix(line, label)
		if words := strings.Fields(rest); found && len(words) > 0 {
			n, err := strconv.ParseInt(words[0], 10, 64)
			return n, err == nil
		}
	}
	return 0, false
}
