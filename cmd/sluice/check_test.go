package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCheckAndRepair(t *testing.T) {
	dir, repaired := sampleStore(t), filepath.Join(t.TempDir(), "repaired")
	tables, err := filepath.Glob(filepath.Join(dir, "*.sst"))
	if err != nil || len(tables) != 1 {
		t.Fatalf("got tables %q, %v", tables, err)
	}
	succeed(t, "key,value\nz,saved\n", "import", dir, "-")
	if got := succeed(t, "", "check", dir); !strings.HasSuffix(got, "0 problems\n") {
		t.Errorf("got %q", got)
	}

	name := filepath.Base(tables[0])
	table := []byte(filesIn(t, dir)[name])
	table[4] ^= 1
	if err := os.WriteFile(tables[0], table, 0o600); err != nil {
		t.Fatal(err)
	}
	checked := sluice(t, "", "check", dir)
	checked.wantError(t, exitFailed, "sluice repair")
	for _, report := range []string{checked.stdout, succeed(t, "", "repair", dir, repaired)} {
		if !strings.Contains(report, name) {
			t.Errorf("%q does not name %s", report, name)
		}
	}
	wantOutput(t, "z\tsaved\n", "scan", repaired)
}
