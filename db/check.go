package db

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/sluice/sluice/db/internal/inspect"
	"github.com/sluice/sluice/ratelimit"
)

// Problem is damage that Check or Repair found.
type Problem struct {
	File   string `json:"file"`
	Offset int64  `json:"offset"`
	// Start <= key < End are the keys affected. With both empty, any key may be.
	Start  []byte `json:"start"`
	End    []byte `json:"end"`
	Detail string `json:"detail"`
	// Lost means that after a Repair those keys may be missing, have an older value,
	// or be back though deleted. Otherwise this problem costs a Repair nothing.
	Lost bool `json:"lost"`
}

// String says all of that on one line, with the keys quoted.
func (p Problem) String() string {
	affected, effect := "any key", "this alone loses nothing"
	if len(p.End) > 0 {
		affected = fmt.Sprintf("keys from %q up to %q", p.Start, p.End)
	}
	if p.Lost {
		effect = "may be lost or stale"
	}
	return fmt.Sprintf("%s at offset %d: %s (%s: %s)", p.File, p.Offset, p.Detail, affected, effect)
}

// CheckReport is what Check read and found.
type CheckReport struct {
	Files    int       `json:"files"` // tables and log files
	Bytes    int64     `json:"bytes"`
	Entries  int64     `json:"entries"` // sound versions of keys, deletions included
	Problems []Problem `json:"problems"`
}

// RepairReport is what Repair saved, and what it could not.
type RepairReport struct {
	Keys     int64     `json:"keys"`
	Problems []Problem `json:"problems"`
}

// Check verifies every checksum and invariant of the store in dir, and goes on past
// damage. If there are problems, the error wraps ErrCorrupt and the report lists them.
//
// It changes no file, and like a ReadOnly Open cannot share the store with a writer: see DB.Check.
// It costs a background read for each 256 KiB. Give it the volumes that Open would get.
func Check(ctx context.Context, dir string, opts Options) (CheckReport, error) {
	config, _, err := configure(dir, opts)
	if err != nil {
		return CheckReport{}, err
	}
	totals, found, err := inspect.Check(ratelimit.WithClass(ctx, ratelimit.Compaction), config)
	return checkResult(dir, totals, found, err)
}

func checkResult(dir string, totals inspect.Totals, found []inspect.Problem, err error) (CheckReport, error) {
	report := CheckReport{Files: totals.Files, Bytes: totals.Bytes, Entries: totals.Entries, Problems: problems(found)}
	if err == nil && len(found) > 0 {
		err = fmt.Errorf(`%w: problems found in %s: %d; "sluice repair" can save the rest`, ErrCorrupt, dir, len(found))
	}
	return report, err
}

// Repair writes what can be saved of the store in dir, deadlines included, to a new store
// in newDir, which must be absent or empty. It never changes the original, and needs
// neither its manifest nor all its volumes. A nil error means that the new store is
// complete; it holds exactly the original's data outside the Problems that are Lost.
//
// It reads the store and writes the live data once, as background I/O on dir's budget.
func Repair(ctx context.Context, dir, newDir string, opts Options) (RepairReport, error) {
	if filepath.Clean(newDir) == filepath.Clean(dir) {
		return RepairReport{}, fmt.Errorf("a repair needs a new directory, not the store's own: %w", fs.ErrExist)
	}
	config, _, err := configure(dir, opts)
	if err != nil {
		return RepairReport{}, err
	}
	saved, found, err := inspect.Repair(ratelimit.WithClass(ctx, ratelimit.Compaction), config, newDir)
	return RepairReport{Keys: saved, Problems: problems(found)}, err
}

func problems(found []inspect.Problem) []Problem {
	list := make([]Problem, len(found))
	for i, p := range found {
		list[i] = Problem{File: p.File, Offset: p.Offset, Start: p.Keys.Start, End: p.Keys.End, Detail: p.Detail, Lost: p.Lost}
	}
	return list
}
