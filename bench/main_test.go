package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/bench/engine"
	"github.com/sluice/sluice/bench/result"
	"github.com/sluice/sluice/bench/shape"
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

func TestEveryShapeRunsOnEachProduct(t *testing.T) {
	out := t.TempDir()
	// The emulated volume is quiet whatever else uses the disk, so the stores settle.
	if text, err := bench(t, "run", t.TempDir(), "shapes", "--out", out, "--engines=sluice,pebble-snappy",
		"--emulate=io2", "--records=2000", "--seconds=0.05"); err != nil {
		t.Fatal(text)
	}
	trials, err := result.Load(out, "shapes")
	if err != nil || len(trials) != 2 {
		t.Fatalf("%d trials saved, %v; want 2", len(trials), err)
	}
	for _, trial := range trials {
		for _, name := range shape.Names() {
			if p, _ := trial.Phase(name); p.YCSB.Total.Count == 0 || p.YCSB.Records != 2000 {
				t.Errorf("%s, %s: %+v", trial.Engine, name, p.YCSB)
			}
		}
	}
}

func TestCompareMetersEveryEngineAndEndsInAChart(t *testing.T) {
	out := t.TempDir()
	text, err := bench(t, "compare", "--out", out, "--records=8000", "--memory=32MiB", "--seconds=0.03")
	chart := filepath.Join(out, "compare.svg")
	if err != nil || !strings.Contains(text, "Geometric mean") || !strings.HasSuffix(text, chart+"\n") {
		t.Fatal(text)
	}
	if svg, err := os.ReadFile(chart); err != nil || !strings.Contains(string(svg), "emulated") {
		t.Errorf("the chart does not say that the volume is emulated: %v", err)
	}
	trials, err := result.Load(out, compareRun)
	if err != nil || len(trials) != 3 {
		t.Fatalf("%d trials saved, %v; want 3", len(trials), err)
	}
	for _, trial := range trials {
		if written := trial.Phases[0].Device.WriteBytes; written < 8000*ycsb.DefaultValueBytes/3 {
			t.Errorf("%s was billed %d bytes for its Load", trial.Engine, written)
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
		"standard sprint":            "sprint",
		"standard --engines=level":   "level",
		"standard --phases=a,g":      `"g"`,
		"standard --memory=lots":     "--memory",
		"standard --budget=fastest":  "--budget",
		"standard --seconds=-1":      "--seconds",
		"shapes --phases=a":          "counters",
		"shapes --threads=-1":        "--threads",
		"standard --emulate=pl0":     "--engines",
		"spare-memory --emulate=pl0": "page cache",
		"compare --emulate=floppy":   "floppy",
		"fixed-load":                 "--rate",
	} {
		_, err := bench(t, append([]string{"run", dir, "--out", dir}, strings.Fields(args)...)...)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %s", args, err, want)
		}
	}
}
