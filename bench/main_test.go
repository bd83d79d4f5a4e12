package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/bench/engine"
	"github.com/sluice/sluice/bench/result"
	"github.com/sluice/sluice/ycsb"
)

// TestMain lets the test binary stand in for the program when it starts a child.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && (os.Args[1] == jobCommand || os.Args[1] == callsJobCommand) {
		main()
		return
	}
	m.Run()
}

func bench(t *testing.T, args ...string) (output string, err error) {
	t.Helper()
	var out strings.Builder
	c := newCommand()
	c.SetArgs(args)
	c.SetOut(&out)
	c.SetErr(&out)
	err = c.ExecuteContext(t.Context())
	return out.String(), err
}

// The records overflow a memtable, so the checked reads come from tables too.
func TestEveryEngineRunsAndIsReported(t *testing.T) {
	dir, out := t.TempDir(), t.TempDir()
	if text, err := bench(t, "run", dir, "standard", "--out", out, "--records=8000", "--memory=32MiB", "--seconds=0.03"); err != nil {
		t.Fatal(text)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
	trials, err := result.Load(out, "standard")
	if err != nil || len(trials) != len(engine.All) {
		t.Fatalf("%d trials saved, %v; want %d", len(trials), err, len(engine.All))
	}
	for _, trial := range trials {
		want := len(standardPhases)
		if trial.Engine == "badger" {
			want = 2
		}
		first := trial.Phases[0]
		if len(trial.Phases) != want || first.YCSB.Total.Count != 8000 || first.CPUTime == 0 || first.PeakRSSBytes < 16<<20 {
			t.Errorf("%s: %d phases, want %d; the first is %+v", trial.Engine, len(trial.Phases), want, first)
		}
	}

	if text, err := bench(t, "report", out); err != nil {
		t.Fatal(text)
	}
	for name, want := range map[string]string{"report.md": "| pebble-zstd |", "standard.svg": ">Pebble<"} {
		if text, err := os.ReadFile(filepath.Join(out, name)); err != nil || !strings.Contains(string(text), want) {
			t.Errorf("%s lacks %q: %v", name, want, err)
		}
	}
}

func TestSpareMemoryRunReadsEveryEngineAfterReopening(t *testing.T) {
	out := t.TempDir()
	if text, err := bench(t, "run", t.TempDir(), "spare-memory", "--out", out, "--records=8000", "--memory=32MiB", "--seconds=0.03"); err != nil {
		t.Fatal(text)
	}
	trials, err := result.Load(out, "spare-memory")
	if err != nil || len(trials) < 2 {
		t.Fatalf("%d trials saved, %v; want Sluice and a peer", len(trials), err)
	}
	for _, trial := range trials {
		last := trial.Phases[len(trial.Phases)-1]
		if !trial.Settings.PageCache || last.Name != uniform || last.YCSB.Total.Count == 0 {
			t.Errorf("%s: settings %+v, and the last phase is %+v", trial.Engine, trial.Settings, last)
		}
	}
}

func TestFixedLoadFollowsTheBestPeer(t *testing.T) {
	out := t.TempDir()
	for family, rate := range map[string]float64{engine.Sluice: 9000, "Pebble": 1000, "RocksDB": 2000} {
		phases := []result.Phase{{Name: "A", YCSB: ycsb.Result{OpsPerSec: rate}}}
		if err := (result.Trial{Run: "standard", Engine: family, Family: family, Phases: phases}).Save(out); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := fixedLoadRate(out); got != 1600 || err != nil {
		t.Errorf("rate is %d, %v; want 1600", got, err)
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	dir := t.TempDir()
	for args, want := range map[string]string{
		"standard sprint":           "sprint",
		"standard --engines=level":  "level",
		"standard --phases=a,g":     `"g"`,
		"standard --memory=lots":    "--memory",
		"standard --budget=fastest": "--budget",
		"standard --seconds=-1":     "--seconds",
		"fixed-load":                "--rate",
	} {
		_, err := bench(t, append([]string{"run", dir, "--out", dir}, strings.Fields(args)...)...)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %s", args, err, want)
		}
	}
}
