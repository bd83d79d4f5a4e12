package main

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/cmd/internal/advise"
)

const savedStats = `{"uptime_ns": 100000000000, "volumes": [
	{"dir": "log"},
	{"dir": "data", "io": {"budget": "500MB/s,20000iops", "foreground": {"ops": 600000}}}]}`

func TestAdviseObeysItsFlags(t *testing.T) {
	out := sluice(t, savedStats, "advise", "-", "--json", "--load", "data", "--budget", "6000iops",
		"--headroom", "0.5", "--price-gib", "1", "--price-iops", "2")
	var all []advise.Advice
	if err := json.Unmarshal([]byte(out.stdout), &all); err != nil || len(all) != 1 {
		t.Fatalf("got %+v, %v", out, err)
	}
	if a := all[0]; !a.Binds || a.BytesPerSec.Paid != 500e6 || a.GP3.IOPS != 12_000 || a.GP3.MonthlyCost != 24*1+9000*2 {
		t.Errorf("got %+v", a)
	}
	if out := sluice(t, savedStats, "advise", "-"); !strings.Contains(out.stdout, "on log") || !strings.Contains(out.stdout, "6667") {
		t.Errorf("want a line for each volume, got %+v", out)
	}
}

func TestAdviseReadsABenchmark(t *testing.T) {
	loaded := sluice(t, "", "ycsb", "load", filepath.Join(t.TempDir(), "store"), "--records", "1000", "--budget", "gp3", "--json")
	out := sluice(t, loaded.stdout, "advise", "-")
	if !strings.HasPrefix(out.stdout, "Workload Load on ") || !strings.Contains(out.stdout, "of 3,000 used") {
		t.Errorf("got %+v from %+v", out, loaded)
	}
}

func TestAdviseNamesWhatIsWrong(t *testing.T) {
	sluice(t, savedStats, "advise", "-", "--headroom", "10").wantError(t, exitUsage, "0.1 for 10%")
	sluice(t, savedStats, "advise", "-", "--price-iops", "-1").wantError(t, exitUsage, "price")
	sluice(t, savedStats, "advise", "-", "--load", "nothing").wantError(t, exitUsage, "The store on log")
	sluice(t, "{}", "advise", "-").wantError(t, exitFailed, "standard input: the JSON is not")
	sluice(t, "", "advise", filepath.Join(t.TempDir(), "gone.json")).wantError(t, exitFailed, "gone.json")
}
