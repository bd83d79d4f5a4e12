package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestProbeRefusesBeforeMeasuring(t *testing.T) {
	dir := t.TempDir()
	missing := filepath.Join(dir, "missing")
	sluice(t, "", "probe").wantError(t, exitUsage, "1 arg")
	sluice(t, "", "probe", dir, "--write-limit", "8GB").wantError(t, exitUsage, "need --full")
	sluice(t, "", "probe", dir, "--full", "--write-limit", "1MB").wantError(t, exitUsage, "at least 512 MiB")
	sluice(t, "", "probe", dir, "--full", "--report", filepath.Join(missing, "r.html")).wantError(t, exitFailed, "--report")
	sluice(t, "", "probe", missing, "--full", "--report", filepath.Join(dir, "r.html")).wantError(t, exitFailed, "existing directory")
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}
