package simulation

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sluice/sluice/vfs"
)

// fixedHistory creates a store, makes every kind of write, and ends its lives in every way.
var fixedHistory = []struct {
	calls  []string
	ending ending
}{
	{[]string{"put", "batch", "put", "sync", "ingest", "delete", "transfer", "oversized batch", "put", "delete range", "batch", "sync"}, killWhenDone},
	{nil, cutAtOnce},
	{[]string{"put", "transaction", "checkpoint", "batch", "compact", "read", "put", "transfer"}, closeWhenDone},
	{nil, cutAtOnce},
	{[]string{"put", "batch", "put"}, closeAnyMoment},
}

// TestEveryOperation strikes each operation of a fixed history in turn.
func TestEveryOperation(t *testing.T) {
	for _, kind := range []fault{powerCut, kill, failedCall, shortCall, fullDisk} {
		t.Run(faultNames[kind], func(t *testing.T) {
			t.Parallel()
			var struck tally
			for target, ops := 0, 1; target < ops; target++ {
				err := simulate(t, func() *world { return newWorld(1, 1, &struck) }, func(w *world) {
					// The calls stay the same, while the faults' details and what a power cut keeps vary.
					w.diskRand = rand.New(rand.NewPCG(uint64(target), 1))
					ops = max(ops, w.liveFixedHistory(kind, target))
				})
				if err != nil {
					t.Fatalf("at operation %d: %v", target, err)
				}
			}
			t.Log(&struck)
		})
	}
}

func (w *world) liveFixedHistory(kind fault, target int) (ops int) {
	for _, part := range fixedHistory {
		var script []action
		for _, name := range part.calls {
			script = append(script, actions[slices.IndexFunc(actions, func(a action) bool { return a.name == name })])
		}
		at := target - ops
		ops += w.live(plan{ending: part.ending, script: func(*client) []action { return script }, schedule: func(n int, _ vfs.Op) fault {
			if n == at {
				return kind
			}
			return noFault
		}})
	}
	return ops
}
