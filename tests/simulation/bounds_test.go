package simulation

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs/memfs"
)

// The documented bounds.
const (
	maxSpace = 2.25 // times the larger of the live data and the memory
	maxStop  = time.Second
)

const sampleEvery = 20 * time.Millisecond

// pressed is a world whose writers outrun its volumes. It checks the bounds on space,
// runs, files and waiting, where the other worlds check what the store holds.
type pressed struct {
	rand    *rand.Rand
	unit    int // sizes are multiples of it, so that a world can be scaled
	options db.Options
	disks   []*memfs.FS // home first; one for each volume
	store   *db.DB
	tally   *tally

	mu    sync.Mutex
	err   error
	worst worst
}

// worst is the nearest that a world came to each bound.
type worst struct {
	Space, Garbage    float64
	Runs, Files       int
	Wait, IngestDelay time.Duration
}

func newPressed(seed uint64, unit int, tally *tally) *pressed {
	p := &pressed{rand: rand.New(rand.NewPCG(seed, 0)), unit: unit, disks: []*memfs.FS{memfs.New()}, tally: tally}
	p.options = db.Options{
		MemoryBytes: int64(32 * unit), Budget: ratelimit.Budget{BytesPerSec: int64(20 * unit), IOPS: 1000},
		Compression: db.NoCompression, NoPageCache: true, Create: true, Logger: slog.New(slog.DiscardHandler),
	}
	return p
}

// addVolume adds a data volume or a log volume on a disk of its own.
func (p *pressed) addVolume(forLog bool) *memfs.FS {
	v := db.Volume{Dir: fmt.Sprint("/volume", len(p.disks)), Budget: p.options.Budget}
	if forLog {
		p.options.LogVolume = v
	} else {
		p.options.DataVolumes = append(p.options.DataVolumes, v)
	}
	p.disks = append(p.disks, memfs.New())
	return p.disks[len(p.disks)-1]
}

// press runs a world in virtual time, and returns the first bound that it broke.
func press(t *testing.T, build func() *pressed, run func(*pressed)) (_ worst, err error) {
	var p *pressed
	defer func() {
		if leak := recover(); leak != nil { // from synctest, if goroutines outlive the world
			p.fail("%v\n%s", leak, blockedGoroutines())
		}
		err = p.failure()
	}()
	synctest.Test(t, func(*testing.T) {
		p = build()
		if p.open() {
			run(p)
			p.kill()
		}
	})
	return p.worst, nil
}

func (p *pressed) fail(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
}

func (p *pressed) failure() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.err
}

// must reports whether err is nil, and fails the world if not.
func (p *pressed) must(doing string, err error) bool {
	if err != nil {
		p.fail("%s: %v", doing, err)
	}
	return err == nil
}

// note changes the record of the worst.
func (p *pressed) note(change func(*worst)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.worst)
}

func dirOf(disk int) string {
	if disk == 0 {
		return storeDir
	}
	return fmt.Sprint("/volume", disk)
}

// optionsOn returns the options for the same volumes on other disks.
func (p *pressed) optionsOn(disks []*memfs.FS) db.Options {
	opts := p.options
	opts.FS, opts.DataVolumes = disks[0], nil
	for i, disk := range disks[1:] {
		v := db.Volume{Dir: dirOf(i + 1), Budget: opts.Budget, FS: disk}
		if v.Dir == opts.LogVolume.Dir {
			opts.LogVolume = v
		} else {
			opts.DataVolumes = append(opts.DataVolumes, v)
		}
	}
	return opts
}

func (p *pressed) open() bool {
	store, err := db.Open(context.Background(), storeDir, p.optionsOn(p.disks))
	if err == nil {
		p.store = store
		p.tally.lives.Add(1)
	}
	return p.must("open", err)
}

func (p *pressed) kill() {
	for i, disk := range p.disks {
		p.disks[i] = disk.AfterKill()
	}
	_ = p.store.Close() // on disks that are gone, only to end its goroutines
	p.tally.faults[kill].Add(1)
}

// tableFiles returns the number and size of the tables on all disks, finished or not.
func (p *pressed) tableFiles() (files int, bytes int64) {
	for i, disk := range p.disks {
		entries, _ := disk.List(context.Background(), dirOf(i))
		for _, e := range entries {
			if strings.HasSuffix(e.Name, ".sst") {
				files, bytes = files+1, bytes+e.Bytes
			}
		}
	}
	return files, bytes
}

// checkTree checks the runs, and the space if liveBytes is not 0. Writes in flight take inFlightBytes more.
func (p *pressed) checkTree(liveBytes, inFlightBytes int64, iteratorsOpen bool) {
	tree := p.store.Stats().Tree
	if len(tree.Runs) > compaction.MaxRuns {
		p.fail("there are %d runs", len(tree.Runs))
	}
	files, bytes := p.tableFiles()
	if iteratorsOpen { // they keep merged tables on the disk
		bytes = tree.TableBytes
	}
	space := 0.0
	if liveBytes > 0 {
		space = float64(bytes) / float64(liveBytes)
		if float64(bytes-inFlightBytes) > maxSpace*float64(max(liveBytes, p.options.MemoryBytes)) {
			p.fail("tables take %.2f times the live data: %d bytes, in %d runs", space, bytes, len(tree.Runs))
		}
	}
	p.note(func(w *worst) {
		w.Space, w.Runs, w.Files = max(w.Space, space), max(w.Runs, len(tree.Runs)), max(w.Files, files)
	})
}

// group is goroutines that repeat a step until they are stopped, or the world fails.
type group struct {
	*pressed
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (p *pressed) newGroup() *group {
	g := &group{pressed: p}
	g.ctx, g.cancel = context.WithCancel(context.Background())
	return g
}

// repeat starts a goroutine, and gives it random numbers of its own.
func (g *group) repeat(name string, step func(context.Context, *rand.Rand) error) {
	random := rand.New(rand.NewPCG(g.rand.Uint64(), 0))
	g.running.Go(func() {
		for g.ctx.Err() == nil && g.failure() == nil {
			if err := step(g.ctx, random); g.ctx.Err() == nil {
				g.must(name, err)
			}
		}
	})
}

func (g *group) stop() {
	g.cancel()
	g.running.Wait()
}

var probeKey = []byte("probe")

// probe keeps making one small NoSync write, which holds the time. None may wait long, or be slow to become durable.
func (g *group) probe() {
	var acknowledged atomic.Int64
	g.repeat("a small write", func(ctx context.Context, _ *rand.Rand) error {
		began := time.Now()
		err := g.store.NoSync().Put(ctx, probeKey, binary.AppendVarint(nil, acknowledged.Load()+1))
		wait := time.Since(began)
		g.note(func(w *worst) { w.Wait = max(w.Wait, wait) })
		if wait > maxStop {
			g.fail("a small write waited %v", wait)
		}
		if err == nil {
			acknowledged.Add(1)
		}
		time.Sleep(5 * sampleEvery)
		return err
	})
	g.repeat("reading a copy of the disks", func(ctx context.Context, random *rand.Rand) error {
		time.Sleep(time.Duration(random.Int64N(int64(2 * time.Second))))
		want := acknowledged.Load()
		time.Sleep(pressedNoSyncLoss)
		found, err := g.probeAfterKill(ctx)
		if err == nil && found < want {
			g.fail("a kill loses NoSync writes that are over %v old: %d of them", pressedNoSyncLoss, want-found)
		}
		return err
	})
}

// pressedNoSyncLoss is the promised "about a second", on volumes that are saturated.
const pressedNoSyncLoss = 1500 * time.Millisecond

// probeAfterKill returns what the probe's key would hold if the process were killed now.
func (p *pressed) probeAfterKill(ctx context.Context) (int64, error) {
	synctest.Wait() // so that the disks are copied at one moment
	var copies []*memfs.FS
	for _, disk := range p.disks {
		copies = append(copies, disk.Clone())
	}
	opts := p.optionsOn(copies)
	opts.ReadOnly, opts.Create, opts.Limiter.Mode = true, false, ratelimit.None
	store, err := db.Open(ctx, storeDir, opts)
	if err != nil {
		return 0, err
	}
	p.tally.faults[kill].Add(1)
	value, err := store.Get(ctx, probeKey)
	if errors.Is(err, db.ErrNotFound) {
		err = nil
	}
	found, _ := binary.Varint(value)
	return found, errors.Join(err, store.Close())
}
