package simulation

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/vfs/memfs"
)

// fixedHistory creates a store, makes every kind of write, and ends its lives in every way.
var fixedHistory = []struct {
	calls  []string
	ending ending
}{
	{[]string{"put", "batch", "put", "append", "sync", "ingest", "delete", "transfer", "oversized batch", "put", "delete range", "batch", "sync"}, killWhenDone},
	{nil, cutAtOnce},
	{[]string{"put", "append", "transaction", "checkpoint", "backup", "batch", "compact", "backup", "read", "put", "transfer"}, closeWhenDone},
	{nil, cutAtOnce},
	{[]string{"put", "batch", "put"}, closeAnyMoment},
}

// TestEveryOperation strikes each operation of a fixed history in turn.
func TestEveryOperation(t *testing.T) {
	var ops []memfs.Op
	liveFixedHistory(t, new(tally), -1, func(op memfs.Op) fault {
		ops = append(ops, op)
		return noFault
	})
	for kind, applies := range map[fault]func(memfs.Op) bool{
		powerCut:   func(memfs.Op) bool { return true },
		failedCall: func(memfs.Op) bool { return true },
		kill:       func(op memfs.Op) bool { return op.Kind.Mutates() },
		shortCall:  func(op memfs.Op) bool { return op.Bytes > 0 },
		fullDisk:   func(op memfs.Op) bool { return op.Kind == memfs.OpWrite },
	} {
		t.Run(faultNames[kind], func(t *testing.T) {
			t.Parallel()
			var struck tally
			for target, op := range ops {
				if !applies(op) {
					continue
				}
				n := 0
				liveFixedHistory(t, &struck, target, func(memfs.Op) fault {
					if n++; n-1 == target {
						return kind
					}
					return noFault
				})
			}
			if t.Log(&struck); struck.faults[kind].Load() == 0 {
				t.Error("none struck")
			}
		})
	}
}

// TestLongLog cuts the power as the log fills its files and reuses them, which few random lives last long
// enough to do. Then it damages what is left.
func TestLongLog(t *testing.T) {
	for writes := 10; writes <= 150; writes += 10 {
		err := simulate(t, func() *world { return newWorld(uint64(writes), 1, new(tally)) }, func(w *world) {
			w.noSyncPercent = 0
			w.live(plan{schedule: calm, ending: cutWhenDone, script: func(*client) []action {
				return slices.Repeat([]action{actionNamed("put")}, writes)
			}})
			for range 8 {
				w.flipBit()
			}
		})
		if err != nil {
			t.Fatalf("after write %d: %v", writes, err)
		}
	}
}

// TestFullAtClose closes a store whose first log file waits for the space to be recorded.
func TestFullAtClose(t *testing.T) {
	for seed := range uint64(40) {
		err := simulate(t, func() *world { return newWorld(seed, 1, new(tally)) }, func(w *world) {
			w.noSyncPercent = 0
			struck := false
			w.live(plan{
				ending: closeAnyMoment, script: func(*client) []action { return []action{actionNamed("put")} },
				schedule: func(_ int, op memfs.Op) fault {
					if op.Kind == memfs.OpWrite && strings.Contains(op.Path, "MANIFEST") && w.created && !struck {
						struck = true
						return fullDisk
					}
					return noFault
				},
			})
		})
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func actionNamed(name string) action {
	return actions[slices.IndexFunc(actions, func(a action) bool { return a.name == name })]
}

// liveFixedHistory always makes the same calls. The faults' details, and what a power cut keeps, vary with target.
func liveFixedHistory(t *testing.T, struck *tally, target int, strike func(memfs.Op) fault) {
	err := simulate(t, func() *world { return newWorld(1, 1, struck) }, func(w *world) {
		w.options.Compression = db.LZ4 // the cheapest to set up at each Open
		w.options.DataVolumes = []db.Volume{{Dir: "/data", Budget: w.options.Budget}}
		w.diskRand = rand.New(rand.NewPCG(uint64(target), 1))
		for _, part := range fixedHistory {
			var script []action
			for _, name := range part.calls {
				script = append(script, actionNamed(name))
			}
			w.live(plan{
				ending: part.ending, script: func(*client) []action { return script },
				schedule: func(_ int, op memfs.Op) fault { return strike(op) },
			})
		}
	})
	if err != nil {
		t.Fatalf("at operation %d: %v", target, err)
	}
}
