package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sluice/sluice/bench/calls"
)

func timeCalls(t *testing.T, dir, out string, flags ...string) (string, error) {
	t.Helper()
	return bench(t, append([]string{"calls", dir, "--out", out, "--scale=0.002", "--cell=1ms", "--budget=unlimited"}, flags...)...)
}

// These stores have every kind of call between them.
func TestCallsAreTimedRepeatedAndCompared(t *testing.T) {
	dir, out, larger := t.TempDir(), t.TempDir(), t.TempDir()
	text, err := timeCalls(t, dir, out, "--engines=sluice,pebble-zstd", "--only=^(state|queue|paths|large-64k)/")
	if err != nil {
		t.Fatal(text)
	}
	compared := fmt.Sprintf("over 43 of the %d cells", len(calls.CellNames()))
	if !strings.Contains(text, compared) {
		t.Fatalf("want %q in:\n%s", compared, text)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}

	// These two need the files of cells that are not chosen.
	some := []string{"--engines=sluice", "--only=^state/(restore|import)"}
	if text, err := timeCalls(t, dir, out, some...); err != nil || !strings.Contains(text, compared) {
		t.Errorf("repeating two cells lost others: %v\n%s", err, text)
	}
	scaled := append(some, "--scale=0.02")
	if _, err := timeCalls(t, dir, out, scaled...); err == nil || !strings.Contains(err.Error(), "do not compare") {
		t.Errorf("mixing scales: got %v", err)
	}
	if text, err := timeCalls(t, dir, larger, scaled...); err != nil {
		t.Fatal(text)
	}
	if text, err := bench(t, "calls-report", out, larger); err != nil || strings.Count(text, "| state/") != 2 {
		t.Errorf("want the growth of two cells: %v\n%s", err, text)
	}
}

func TestBadCallsArgumentsAreNamed(t *testing.T) {
	dir := t.TempDir()
	for flag, want := range map[string]string{
		"--engines=badger": "badger",
		"--only=(":         "--only",
		"--only=nothing":   "no cell",
		"--scale=0":        "--scale",
		"--budget=fastest": "--budget",
	} {
		if _, err := timeCalls(t, dir, dir, flag); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %s", flag, err, want)
		}
	}
}
