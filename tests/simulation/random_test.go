package simulation

import (
	"flag"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs/memfs"
)

const quickSeeds, livesPerWorld = 60, 25

var (
	seedFlag   = flag.Uint64("seed", 0, "the only seed for TestSeeds, or the first for TestSoak")
	soakTime   = flag.Duration("soak", 0, "run TestSoak for this long")
	soakFaults = flag.Int64("faults", 0, "run TestSoak until this many crashes and faults have struck")
)

func TestSeeds(t *testing.T) {
	first, last := uint64(1), uint64(quickSeeds)
	if *seedFlag != 0 {
		first, last = *seedFlag, *seedFlag
	}
	var struck tally
	explore(t, first, &struck, func(seed uint64) bool { return seed <= last })
	for kind := powerCut; kind < faultKinds && first != last && !t.Failed(); kind++ {
		if struck.faults[kind].Load() == 0 {
			t.Errorf("there were no %s", faultNames[kind])
		}
	}
}

func TestSoak(t *testing.T) {
	if *soakTime == 0 && *soakFaults == 0 {
		t.Skip("needs -soak or -faults")
	}
	first, start := *seedFlag, time.Now()
	if first == 0 {
		first = uint64(rand.Uint32())
	}
	var struck tally
	explore(t, first, &struck, func(uint64) bool { return time.Since(start) < *soakTime || struck.total() < *soakFaults })
}

// explore runs a world for each seed from first on, on every processor, until one fails.
func explore(t *testing.T, first uint64, struck *tally, more func(seed uint64) bool) {
	var taken atomic.Uint64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for seed := first + taken.Add(1) - 1; more(seed) && !t.Failed(); seed = first + taken.Add(1) - 1 {
				if err := runSeed(t, seed, struck); err != nil {
					t.Errorf("seed %d: %v", seed, err)
				}
			}
		})
	}
	workers.Wait()
	t.Logf("from seed %d on: %v", first, struck)
}

// In a soak, one seed in pressedEvery is for a pressed world, which takes far longer than the others.
const pressedEvery = 200

func runSeed(t *testing.T, seed uint64, struck *tally) error {
	if seed%pressedEvery == 0 && !*stalled {
		_, err := tellRandom(t, seed, struck)
		return err
	}
	return simulate(t, func() *world { return randomWorld(seed, struck) }, liveRandomly)
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

var budgets = []ratelimit.Budget{ratelimit.Unlimited, {BytesPerSec: 125 << 20, IOPS: 3000}}

func randomWorld(seed uint64, struck *tally) *world {
	w := newWorld(seed, 1+int(seed%4), struck)
	w.clock.steps = seed%3 == 0
	w.valueBytes = pick(w.rand, 200, 200, 2<<10, 2<<10, 8<<10, 8<<10, 8<<10, 64<<10)
	w.noSyncPercent = pick(w.rand, 0, 30, 60, 100)
	w.latency = func(r *rand.Rand) time.Duration { return time.Duration(1e4 + r.Int64N(1e5<<r.IntN(6))) }
	w.options.MemoryBytes <<= pick(w.rand, 0, 0, 0, 2)
	w.options.MaxOpenFiles = pick(w.rand, 0, 0, 2)
	w.options.Budget = pick(w.rand, budgets...)
	if w.rand.IntN(4) == 0 {
		w.options.LogVolume = db.Volume{Dir: "/log", Budget: w.options.Budget}
	}
	if w.rand.IntN(4) == 0 {
		w.options.DataVolumes = []db.Volume{{Dir: "/data", Budget: w.options.Budget}}
	}
	w.addPageCache()
	w.addLocalCache()
	return w
}

func liveRandomly(w *world) {
	for range livesPerWorld {
		w.options.Compression = pick(w.rand, db.ZSTD, db.LZ4, db.NoCompression)
		w.options.NoPageCache = w.rand.IntN(8) == 0
		calls := 4 << w.rand.IntN(6) / len(w.clients)
		w.live(plan{
			schedule: randomSchedule(w.rand, w.diskRand), impatient: w.rand.IntN(2) == 0, cold: w.rand.IntN(2) == 0,
			watched: w.rand.IntN(8) == 0 || *stalled,
			ending:  pick(w.rand, closeWhenDone, closeWhenDone, closeAnyMoment, closeAnyMoment, cutWhenDone, cutWhenDone, killWhenDone, cutAtOnce),
			script: func(c *client) (script []action) {
				for range calls {
					script = append(script, pick(c.rand, lottery...))
				}
				return script
			},
		})
		w.swapWarmFile()
		switch w.rand.IntN(12) {
		case 0, 1, 2:
			w.flipBit()
		case 3:
			w.inspectSound()
		}
	}
}

// randomSchedule gives each life only some kinds of fault, since one kind can hide what another would find.
func randomSchedule(random, diskRand *rand.Rand) schedule {
	var kinds []fault
	for _, kind := range []fault{failedCall, shortCall, hungCall, hungCall, hungVolume, fullDisk} {
		if random.IntN(4) == 0 {
			kinds = append(kinds, kind)
		}
	}
	oneIn, crashAt, crash := 8<<random.IntN(4), random.IntN(16<<random.IntN(8)), pick(random, powerCut, powerCut, kill)
	return func(n int, op memfs.Op) fault {
		switch {
		case n == crashAt:
			return crash
		case len(kinds) > 0 && op.Kind != memfs.OpFreeBytes && diskRand.IntN(oneIn) == 0: // an idle store does nothing else
			return pick(diskRand, kinds...)
		}
		return noFault
	}
}
