package study

import "github.com/prometheus/procfs"

func processorName(proc procfs.FS) string {
	if processors, err := proc.CPUInfo(); err == nil && len(processors) > 0 {
		return processors[0].ModelName
	}
	return ""
}
