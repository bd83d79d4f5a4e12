package records

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func TestRepeatCounterAgreesWithAMap(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	random := rand.New(rand.NewPCG(1, 2))
	for range 40 {
		counter, seen := RepeatCounter{batchSize: 100 + random.IntN(900)}, map[int]bool{}
		keys, choices := random.IntN(3000), 1+random.IntN(1<<random.IntN(20))
		for range keys {
			key := random.IntN(choices)
			seen[key] = true
			counter.Add(fmt.Append(nil, key))
		}
		got, err := counter.Count()
		if err := errors.Join(err, counter.Close()); err != nil || got != int64(keys-len(seen)) {
			t.Fatalf("%d keys, %d different: counted %d repeats, %v", keys, len(seen), got, err)
		}
	}
	if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestRepeatCounterReportsAFailedFile(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("TMPDIR does not choose the directory")
	}
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	counter := RepeatCounter{batchSize: 1}
	counter.Add(nil)
	if _, err := counter.Count(); !errors.Is(err, os.ErrNotExist) || counter.Close() != nil {
		t.Errorf("got %v", err)
	}
}
