package simulation

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/vfs/memfs"
)

const quickPressureSeeds = 8

var unitFlag = flag.Int("unit", 256<<10, "the scale of TestPressure's worlds, which have 32 times this much memory")

// story is what happens in a pressed world. Each is a value, so that it can be drawn and printed.
type story interface {
	prepare(*pressed) // before the store is opened
	run(*pressed)
}

// knownStories have each broken a bound. The rest are drawn at random.
func knownStories(unit int) map[string]story {
	overwrites, inserts := keySpace{40 * unit / 8000, 8000}, keySpace{0, 8000}
	return map[string]story{
		"large batches":                 load{keySpace: overwrites, Writers: []writers{{largeBatch, 1}}, Seconds: 30},
		"many durable writers":          load{keySpace: overwrites, Writers: []writers{{durablePut, 400}}, Seconds: 30},
		"NoSync beside scans":           load{keySpace: overwrites, Writers: []writers{{noSyncPut, 1}}, Scanners: 8, Bursts: true, Seconds: 12},
		"log beside many Gets":          load{keySpace: keySpace{200 * unit / 8000, 8000}, Writers: []writers{{durablePut, 1}}, Getters: 2000, Seconds: 8},
		"ingest beside writers":         lateIngest{Writers: []writers{{noSyncPut, 2}}, Memories: 10},
		"filters beyond memory":         pagedFilters{},
		"retried merges":                retriedMerges{},
		"small home volume":             fillUp{keySpace: inserts, Way: durablePut, Writers: 50, Capacities: []int{48, 200}},
		"home filled by another":        intruder{Volumes: 2, Filled: 0, Way: durablePut},
		"one key in each life":          shortLives{keySpace: keySpace{0, 100}, Way: durablePut, Lives: 300, Writes: 1},
		"one key before each kill":      shortLives{keySpace: keySpace{0, 100}, Way: durablePut, Lives: 300, Writes: 1, Killed: true},
		"tiny ingests before each kill": shortLives{keySpace: keySpace{0, 1000}, Way: tinyIngest, Lives: 40, Writes: 10, Killed: true},
		"a memtable in each life":       shortLives{keySpace: overwrites, Way: smallBatch, Lives: 60, Writes: 12},
	}
}

func randomStory(r *rand.Rand, unit int) story {
	valueBytes := pick(r, 1000, 8000, 8000, 30_000)
	k := keySpace{pick(r, 0, 40, 40, 80) * unit / valueBytes, valueBytes}
	randomWriters := func() (all []writers) {
		for range 1 + r.IntN(3) {
			w := writers{way(r.IntN(int(ways))), pick(r, 1, 2, 6)}
			if w.Way == noSyncPut || w.Way == durablePut || w.Way == transaction {
				w.Count = pick(r, 1, 4, 30, 200)
			}
			all = append(all, w)
		}
		return all
	}
	anyWay := way(r.IntN(int(ways)))
	switch r.IntN(10) {
	case 0:
		return lateIngest{Writers: randomWriters(), Memories: pick(r, 2, 4, 6)}
	case 1, 2:
		capacities := [][]int{{100}, {48, 200}, {200, 24}, {32, 64, 100}}
		return fillUp{
			keySpace: keySpace{0, valueBytes}, Way: pick(r, noSyncPut, durablePut, smallBatch, largeBatch, unsortedIngest),
			Writers: pick(r, 1, 8), Capacities: pick(r, capacities...), LogCapacity: pick(r, 0, 0, 2, 30), ByRange: r.IntN(2) == 0,
		}
	case 3:
		volumes := 1 + r.IntN(3)
		return intruder{Volumes: volumes, Filled: r.IntN(volumes), LastIsLog: volumes > 1 && r.IntN(2) == 0, Way: anyWay}
	case 4:
		s := shortLives{keySpace: k, Way: anyWay, Lives: 80, Writes: pick(r, 1, 10), Killed: r.IntN(2) == 0}
		if anyWay >= largeBatch && anyWay <= unsortedIngest {
			s.Lives, s.Writes = 20, 1
		}
		return s
	}
	return load{
		keySpace: k, Writers: randomWriters(), Seconds: 25, DataVolumes: pick(r, 0, 0, 1), LogVolume: r.IntN(4) == 0,
		Scanners: pick(r, 0, 0, 8), Getters: pick(r, 0, 0, 50), OpenIterators: r.IntN(4) == 0,
	}
}

func tell(t *testing.T, seed uint64, s story, struck *tally) (worst, error) {
	worst, err := press(t, func() *pressed {
		p := newPressed(seed, *unitFlag, struck)
		s.prepare(p)
		return p
	}, s.run)
	if err != nil {
		err = fmt.Errorf("%w\nin %T%+v", err, s, s)
	}
	return worst, err
}

func tellRandom(t *testing.T, seed uint64, struck *tally) (worst, error) {
	return tell(t, seed, randomStory(rand.New(rand.NewPCG(seed, 1)), *unitFlag), struck)
}

var pressureSeeds = flag.Uint64("pressure", quickPressureSeeds, "how many random worlds TestPressure draws, from -seed on")

func TestPressure(t *testing.T) {
	if testing.Short() || *stalled {
		t.Skip("it is slow, and measures time")
	}
	check := func(name string, seed uint64, run func(*testing.T) (worst, error)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			worst, err := run(t)
			t.Logf("%+v", worst)
			if err != nil {
				t.Errorf("seed %d: %v", seed, err)
			}
		})
	}
	for name, s := range knownStories(*unitFlag) {
		check(name, 0, func(t *testing.T) (worst, error) { return tell(t, 0, s, new(tally)) })
	}
	for i := range *pressureSeeds {
		seed := max(*seedFlag, 1) + i
		check(fmt.Sprint("seed ", seed), seed, func(t *testing.T) (worst, error) { return tellRandom(t, seed, new(tally)) })
	}
}

// load is writers that go as fast as they are let, beside readers.
type load struct {
	keySpace
	Writers           []writers
	Bursts            bool // the writers stop after each memtable's worth, and so are never paced
	Scanners, Getters int
	OpenIterators     bool
	DataVolumes       int
	LogVolume         bool
	Seconds           int
}

func (l load) prepare(p *pressed) {
	for range l.DataVolumes {
		p.addVolume(false)
	}
	if l.LogVolume {
		p.addVolume(true)
	}
}

func (l load) run(p *pressed) {
	live := p.fill(l.keySpace)
	g := p.newGroup()
	defer g.stop()
	g.probe()
	l.startReaders(g)
	var inFlight int64
	if l.Bursts {
		g.repeat("writing", func(ctx context.Context, random *rand.Rand) (err error) {
			for n := 0; n < 6*p.unit/l.ValueBytes && err == nil; n++ {
				err = p.write(ctx, l.Writers[0].Way, l.keySpace, random)
			}
			time.Sleep(3 * time.Second)
			return err
		})
	} else {
		inFlight = g.startWriters(l.Writers, l.keySpace)
	}
	for end := time.Now().Add(time.Duration(l.Seconds) * time.Second); time.Now().Before(end) && p.failure() == nil; {
		time.Sleep(sampleEvery)
		p.checkTree(live, inFlight, l.OpenIterators || l.Scanners > 0)
	}
}

func (l load) startReaders(g *group) {
	for range l.Scanners {
		g.repeat("scanning", func(ctx context.Context, _ *rand.Rand) error {
			time.Sleep(sampleEvery) // a scan of what is cached takes no time
			return g.scan(ctx, 0)
		})
	}
	if l.OpenIterators {
		g.repeat("iterating", func(ctx context.Context, _ *rand.Rand) error {
			time.Sleep(sampleEvery)
			return g.scan(ctx, 4*time.Second)
		})
	}
	for range l.Getters {
		g.repeat("getting", func(ctx context.Context, random *rand.Rand) error {
			time.Sleep(sampleEvery)
			_, err := g.store.Has(ctx, l.key(random))
			return err
		})
	}
}

// scan reads the whole store, or if pause is not 0, one key, and then keeps the iterator open.
func (p *pressed) scan(ctx context.Context, pause time.Duration) error {
	it, err := p.store.NewIterator(ctx, db.Range{})
	if err != nil {
		return err
	}
	for ok := it.First(); ok && pause == 0; {
		ok = it.Next()
	}
	time.Sleep(pause)
	return it.Close()
}

// lateIngest is an unsorted ingest, many times the memory, into a tree that writers keep full of runs.
type lateIngest struct {
	Writers  []writers
	Memories int
}

func (lateIngest) prepare(*pressed) {}

func (l lateIngest) run(p *pressed) {
	k := keySpace{0, 8000}
	g := p.newGroup()
	defer g.stop()
	g.probe()
	g.startWriters(l.Writers, k)
	g.repeat("sampling", func(context.Context, *rand.Rand) error {
		time.Sleep(sampleEvery)
		p.checkTree(0, 0, false)
		return nil
	})
	time.Sleep(15 * time.Second)

	// It may have to merge its own runs once, which reads and writes them, with half of the bandwidth.
	bytes := int64(l.Memories) * p.options.MemoryBytes
	allowed := time.Duration(4*bytes/p.options.Budget.BytesPerSec) * time.Second
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var lastPut time.Time
	err := p.store.Ingest(ctx, db.IngestOptions{Unsorted: true}, func(in *db.Ingester) (err error) {
		// It shares with the writers what merges leave, so among many it may not get to its end.
		const leastShare = 100
		feeding, n := 4*allowed, int64(0)
		for start := time.Now(); n < bytes && time.Since(start) < feeding && err == nil; n += int64(k.ValueBytes) {
			err = in.Put(k.key(p.rand), k.value())
		}
		if n < min(bytes, int64(feeding.Seconds())*p.options.Budget.BytesPerSec/leastShare) {
			p.fail("an ingest has taken only %d bytes in %v", n, feeding)
		}
		lastPut = time.Now()
		time.AfterFunc(allowed+10*time.Second, cancel)
		return err
	})
	p.note(func(w *worst) { w.IngestDelay = time.Since(lastPut) })
	p.must(fmt.Sprintf("an ingest, %v after its last Put", time.Since(lastPut)), err)
}

// pagedFilters inserts keys until their filters are larger than the memory. None of it is garbage.
type pagedFilters struct{}

func (pagedFilters) prepare(p *pressed) { p.options.MemoryBytes = db.MinMemoryBytes }

func (pagedFilters) run(p *pressed) {
	const keys, batchKeys, maxGarbage = 500_000, 200, 0.15
	for n := 0; n < keys && p.failure() == nil; n += batchKeys {
		var b db.Batch
		for range batchKeys {
			b.Put(numberedKey(p.rand.Uint64()), nil)
		}
		p.must("writing", p.store.NoSync().Apply(context.Background(), &b))
		if tree := p.store.Stats().Tree; n > keys/10 {
			garbage := float64(tree.GarbageBytes) / float64(tree.TableBytes)
			p.note(func(w *worst) { w.Garbage = max(w.Garbage, garbage) })
			if garbage > maxGarbage {
				p.fail("%.0f%% of %d new keys are counted as garbage", 100*garbage, n)
			}
		}
	}
}

// retriedMerges fails merges as they end. The debt that they had paid off must come back.
type retriedMerges struct{}

func (retriedMerges) prepare(*pressed) {}

func (retriedMerges) run(p *pressed) {
	k := keySpace{80 * p.unit / 8000, 8000}
	p.fill(k)
	for p.store.Stats().Tree.Debt < 0.3 && p.failure() == nil {
		p.must("writing", p.write(context.Background(), largeBatch, k, p.rand))
	}
	// Now only merges write tables. Fail the first that begins after the next has ended.
	merges := p.store.Stats().Writes.Merges
	for p.store.Stats().Writes.Merges == merges {
		time.Sleep(time.Millisecond)
	}
	before := p.store.Stats()
	var failed, removed atomic.Pointer[string]
	p.disks[0].SetHook(func(_ context.Context, op memfs.Op) (f memfs.Fault) {
		switch {
		case op.Kind == memfs.OpSync && strings.HasSuffix(op.Path, ".sst") && failed.CompareAndSwap(nil, &op.Path):
			f.Err = memfs.ErrInjected
			p.tally.faults[failedCall].Add(1)
		case op.Kind == memfs.OpRemove && failed.Load() != nil && op.Path == *failed.Load():
			removed.Store(&op.Path)
		}
		return f
	})
	for start := time.Now(); removed.Load() == nil && time.Since(start) < time.Minute; {
		time.Sleep(time.Millisecond)
	}
	time.Sleep(300 * time.Millisecond) // within the pause before the next attempt
	switch after := p.store.Stats(); {
	case before.Tree.Debt == 0 || after.Writes.Merges != before.Writes.Merges:
		p.must("setting up a failed merge", errors.New("no merge failed while there was debt"))
	case after.Tree.Debt < before.Tree.Debt-0.05:
		p.fail("a merge that failed took the debt from %.2f to %.2f", before.Tree.Debt, after.Tree.Debt)
	}
}

// shortLives opens the store again and again, for less time than a merge takes.
type shortLives struct {
	keySpace
	Way           way
	Lives, Writes int
	Killed        bool
}

func (shortLives) prepare(*pressed) {}

func (s shortLives) run(p *pressed) {
	live := p.fill(s.keySpace)
	for life := 0; life < s.Lives && p.failure() == nil; life++ {
		for range s.Writes {
			p.must("writing", p.write(context.Background(), s.Way, s.keySpace, p.rand))
		}
		p.checkTree(live, p.options.MemoryBytes/2, false)
		// A large store has a table for each slice of each run. A tiny one has one slice, and a short row of tables in each run.
		files, bytes := p.tableFiles()
		if bytes < int64(files)*(16<<10) && live == 0 && files > 4*compaction.MaxRuns {
			p.fail("%d lives have left %d tables of %d bytes in all", life, files, bytes)
		}
		if s.Killed {
			p.must("syncing", p.store.Sync(context.Background()))
			p.kill()
		} else {
			p.must("closing", p.store.Close())
		}
		p.open()
	}
}
