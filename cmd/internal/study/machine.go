package study

import (
	"runtime"
	"time"

	"github.com/prometheus/procfs"
)

// Machine describes where a study ran. Processor and MemoryBytes are known only on Linux.
type Machine struct {
	Platform    string `json:"platform"`
	Go          string `json:"go"`
	Sluice      string `json:"sluice"` // set by the caller
	Cores       int    `json:"cores"`  // that the process may use
	Processor   string `json:"processor,omitempty"`
	MemoryBytes uint64 `json:"memory_bytes,omitempty"`
}

func thisMachine() Machine {
	m := Machine{Platform: runtime.GOOS + "/" + runtime.GOARCH, Go: runtime.Version(), Cores: runtime.GOMAXPROCS(0)}
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return m
	}
	if memory, err := proc.Meminfo(); err == nil && memory.MemTotalBytes != nil {
		m.MemoryBytes = *memory.MemTotalBytes
	}
	m.Processor = processorName(proc)
	return m
}

// kernelState is the whole machine's. A figure is nil where the kernel does not report it.
type kernelState struct {
	stalled    *time.Duration // in all, with some task waiting for I/O
	dirtyBytes *uint64
}

func readKernel() (k kernelState) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return k
	}
	if pressure, err := proc.PSIStatsForResource("io"); err == nil && pressure.Some != nil {
		k.stalled = new(time.Duration(pressure.Some.Total) * time.Microsecond)
	}
	if memory, err := proc.Meminfo(); err == nil {
		k.dirtyBytes = memory.DirtyBytes
	}
	return k
}
