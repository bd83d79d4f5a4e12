package main

import (
	"path/filepath"
	"testing"
)

func TestBackupAndRestore(t *testing.T) {
	dir, scratch := sampleStore(t), t.TempDir()
	path := func(name string) string { return filepath.Join(scratch, name) }
	succeed(t, "", "backup", dir, path("backup"))
	succeed(t, "", "put", dir, "c", "later")
	succeed(t, "", "backup", dir, path("backup"))
	stream := succeed(t, "", "backup", dir, "-")

	succeed(t, "", "restore", path("from-dir"), path("backup"))
	succeed(t, stream, "restore", path("from-stream"), "-")
	wantOutput(t, sampleScan+"c\tlater\n", "scan", path("from-dir"))
	wantOutput(t, sampleScan+"c\tlater\n", "scan", path("from-stream"))

	sluice(t, "", "restore", dir, path("backup")).wantError(t, exitFailed, dir)
	sluice(t, stream[:len(stream)/2], "restore", path("cut"), "-").wantError(t, exitFailed, "")
	sluice(t, "", "scan", path("cut")).wantError(t, exitFailed, "no store")
}
