package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestStudyWritesItsReport(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	got := sluice(t, "", "study", "--experiment", "volumes", "--profile", "pl3", "--records", "1000", "--duration", "20ms", "--out", out, "--scratch", t.TempDir())
	if got.status != exitDone || !strings.Contains(got.stdout, "four volumes") || !strings.Contains(got.stderr, "[12/12]") {
		t.Fatalf("got %+v", got)
	}
	for _, name := range []string{"results.json", "report.html"} {
		if text, err := os.ReadFile(filepath.Join(out, name)); err != nil || !strings.Contains(string(text), "four volumes") {
			t.Errorf("%s lacks the experiment: %v", name, err)
		}
	}
}

func TestStudyRefusals(t *testing.T) {
	t.Chdir(t.TempDir())
	for args, message := range map[string]string{
		"--experiment cache":                        "unknown experiment",
		"--dir .":                                   "--budget",
		"--dir . --budget 5000iops":                 "both of the volume's rates",
		"--dir . --budget gp3 --profile gp3":        "emulated",
		"--dir . --budget gp3 --experiment volumes": "cannot run on a real one",
		"--full --records 5000":                     "--records",
		"--duration 0":                              "duration",
		"--profile fast":                            "unknown volume profile",
	} {
		sluice(t, "", strings.Fields("study "+args)...).wantError(t, exitUsage, message)
	}
	sluice(t, "", "study", "--dir", "missing", "--budget", "gp3").wantError(t, exitFailed, "missing")
	if left, err := os.ReadDir("."); err != nil || len(left) > 0 {
		t.Errorf("a refused study left %v, %v", left, err)
	}
}
