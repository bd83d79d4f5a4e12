package simulation

import (
	"context"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/vfs"
)

// TestWarmRestarts aims at what random lives seldom reach: a saved cache that later writes and merges have outdated.
func TestWarmRestarts(t *testing.T) {
	repeated := func(name string, times int) func(*client) []action {
		return func(*client) []action { return slices.Repeat([]action{actionNamed(name)}, times) }
	}
	fewWrites := func(c *client) (script []action) {
		for range 4 {
			script = append(script, actionNamed(pick(c.rand, "put", "put", "put", "delete", "delete", "delete range", "compact")))
		}
		return script
	}
	saved := 0
	for seed := range uint64(6) {
		err := simulate(t, func() *world { return newWorld(seed, 4, new(tally)) }, func(w *world) {
			w.valueBytes, w.options.Compression, w.options.NoPageCache = 16<<10, db.NoCompression, seed%2 == 0
			for range 4 {
				w.live(plan{schedule: calm, script: repeated("put", slots)})
				w.live(plan{schedule: calm, script: repeated("read every key", 2)})
				w.swapWarmFile()
				ending := pick(w.rand, closeWhenDone, closeAnyMoment, cutWhenDone)
				w.live(plan{schedule: randomSchedule(w.rand, w.diskRand), ending: ending, script: fewWrites})
				w.swapWarmFile()
				w.live(plan{schedule: calm, script: repeated("read every key", 2)})
			}
			saved += len(w.warmFiles)
		})
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
	if saved == 0 {
		t.Error("no store saved its cache")
	}
}

// warmFile is a copy of the file in which an earlier life saved its cache.
type warmFile struct {
	path string
	data []byte
}

// readEveryKey makes the keys hot enough to be saved. After a pause for the load, it also shows what an earlier life saved.
func (c *client) readEveryKey(ctx context.Context) error {
	c.pause(ctx, pick(c.rand, 0, 20*time.Millisecond, 50*time.Millisecond))
	for slot := range slots {
		if err := c.checkGet(ctx, slot); err != nil {
			return err
		}
	}
	return nil
}

// swapWarmFile remembers the saved cache, and sometimes puts back an earlier one. Neither may change an answer.
func (w *world) swapWarmFile() {
	ctx := context.Background()
	entries, _ := w.mem.List(ctx, storeDir)
	for _, e := range entries {
		if file := path.Join(storeDir, e.Name); strings.HasPrefix(e.Name, "WARM-") {
			data, _ := vfs.ReadFile(ctx, w.mem, file) // an empty file is a case too
			w.warmFiles = append(w.warmFiles, warmFile{file, data})
		}
	}
	if n := len(w.warmFiles); n > 0 && w.rand.IntN(2) == 0 {
		earlier := w.warmFiles[n-1-w.rand.IntN(min(n, 3))]
		if err := vfs.WriteFile(ctx, w.mem, earlier.path, earlier.data); err != nil {
			w.fail("putting back %s: %v", earlier.path, err)
		}
	}
}
