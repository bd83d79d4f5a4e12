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
	if _, err := os.Stat(filepath.Join(out, "unfinished.json")); err == nil {
		t.Error("a finished study left unfinished.json")
	}
	if err := os.Remove(filepath.Join(out, "report.html")); err != nil {
		t.Fatal(err)
	}
	if again := sluice(t, "", "study", "--from", filepath.Join(out, "results.json"), "--out", out); again.stdout != got.stdout {
		t.Errorf("from the saved results: got %+v, want %s", again, got.stdout)
	}
	for _, name := range []string{"results.json", "report.html", "summary.md"} {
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
	other := filepath.Join(t.TempDir(), "other.json")
	if err := os.WriteFile(other, []byte(`{"limiter": [null]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	sluice(t, "", "study", "--from", other).wantError(t, exitFailed, "not the results of a study")
	sluice(t, "", "study", "--from", other, "--full").wantError(t, exitUsage, "full")
	sluice(t, "", "study", "--dir", "missing", "--budget", "gp3").wantError(t, exitFailed, "missing")
	if left, err := os.ReadDir("."); err != nil || len(left) > 0 {
		t.Errorf("a refused study left %v, %v", left, err)
	}
}
