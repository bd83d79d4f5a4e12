package main

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func ycsbJSON(t *testing.T, args ...string) (out ycsbOutput) {
	t.Helper()
	got := sluice(t, "", slices.Concat([]string{"ycsb"}, args, []string{"--json"})...)
	if err := json.Unmarshal([]byte(got.stdout), &out); got.status != exitDone || err != nil {
		t.Fatalf("%v: status %d, %v: %s", args, got.status, err, got.stderr)
	}
	return out
}

func TestYCSBRunRemembersTheLoad(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "store")
	load := ycsbJSON(t, "load", dir, "--records", "500", "--dataset", "high", "-p", "fieldlength=200", "--profile", "pl3", "--limiter", "dual-20ms")
	if io := load.Stats.Volumes[0].IO; load.Device.WriteBytes == 0 || io.Mode.String() != "dual-20ms" || io.Budget.IOPS != 105_000 {
		t.Errorf("the flags did not reach the store: device %+v, limiter %+v", load.Device, io)
	}

	inserted := ycsbJSON(t, "run", dir, "D", "e", "--operations", "400").Results[1].Records
	if read := ycsbJSON(t, "run", dir, "C", "--operations", "100").Results[0]; inserted <= 500 || read.Records != inserted || read.Total.Count != 100 {
		t.Errorf("D and E left %d records, and then C gave %+v", inserted, read)
	}
	if got := sluice(t, "", "ycsb", "run", dir, "-p", "operationcount=50"); !strings.Contains(got.stdout, "\nREAD ") {
		t.Errorf("no summary line in %+v", got)
	}

	for property, message := range map[string]string{
		"dataset=medium": "loaded with high", "fieldlength=1024": "200 to 200 bytes",
		"recordcount=9999": "the store holds", "insertorder=ordered": "insertorder",
	} {
		sluice(t, "", "ycsb", "run", dir, "C", "-p", property).wantError(t, exitUsage, message)
	}
	sluice(t, "", "ycsb", "load", dir).wantError(t, exitFailed, "already holds data")
}

func TestYCSBRefusals(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "store")
	sluice(t, "", "ycsb", "run", dir, "A").wantError(t, exitFailed, "sluice ycsb load")
	sluice(t, "", "ycsb", "run", dir).wantError(t, exitUsage, "name a workload")
	sluice(t, "", "ycsb", "run", dir, "G").wantError(t, exitUsage, "unknown workload")
	sluice(t, "", "ycsb", "load", dir, "--limiter", "dual-1s").wantError(t, exitUsage, "--budget")
	sluice(t, "", "ycsb", "load", dir, "--margin", "10").wantError(t, exitUsage, "fraction")
	sluice(t, "", "ycsb", "laod").wantError(t, exitUsage, `"load"`)
}
