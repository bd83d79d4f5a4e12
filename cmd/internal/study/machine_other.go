//go:build !linux

package study

import "github.com/prometheus/procfs"

func processorName(procfs.FS) string { return "" }
