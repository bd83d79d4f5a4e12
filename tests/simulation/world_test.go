package simulation

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs/memfs"
)

const (
	storeDir, copiesDir, backupsDir = "/store", "/copies", "/backups"
	// hangAfter is far longer than all the hangs and pauses of one life together.
	hangAfter   = 30 * time.Minute
	clockFormat = "04:05.000000"
)

// world is a disk, the store on it, and what its clients know.
type world struct {
	rand, diskRand *rand.Rand
	options        db.Options
	sidePool       *db.Pool // for copies of the store
	valueBytes     int
	noSyncPercent  int
	latency        func(*rand.Rand) time.Duration

	mem           *memfs.FS
	localDisk     *memfs.FS // nil if the machine has none
	cutSeed       uint64
	lastFrames    [2]memfs.Op // one of them is the last log write
	created       bool
	openAbandoned bool
	warmFiles     []warmFile

	clients []*client
	bank    bank
	feed    feed
	clock   clock
	ticks   atomic.Int64
	history history
	tally   *tally

	mu        sync.Mutex
	guarantee guarantee
	err       error
}

func newWorld(seed uint64, clients int, tally *tally) *world {
	w := &world{
		rand: rand.New(rand.NewPCG(seed, 0)), diskRand: rand.New(rand.NewPCG(seed, 1)),
		options:  db.Options{MemoryBytes: db.MinMemoryBytes, Budget: ratelimit.Unlimited, Logger: slog.New(slog.DiscardHandler)},
		sidePool: db.NewPool(ratelimit.Unlimited, db.MinMemoryBytes), valueBytes: 1 << 10, noSyncPercent: 40,
		latency: func(*rand.Rand) time.Duration { return 500 * time.Microsecond },
		mem:     memfs.New(), tally: tally,
	}
	for i := range clients {
		c := &client{owner: owner(i), rand: rand.New(rand.NewPCG(seed, uint64(2+i)))}
		c.reset(state{})
		w.clients = append(w.clients, c)
	}
	return w
}

// simulate runs a world in virtual time, and returns the first promise that it broke.
func simulate(t *testing.T, build func() *world, run func(*world)) (err error) {
	var w *world
	defer func() {
		if leak := recover(); leak != nil { // from synctest, if goroutines outlive the world
			w.fail("%v\n%s", leak, blockedGoroutines())
		}
		err = w.failure()
	}()
	synctest.Test(t, func(*testing.T) {
		w = build()
		run(w)
		w.live(plan{schedule: calm, script: func(*client) []action { return nil }})
		w.mem.AfterKill() // ends the calls that are still hung
	})
	return nil
}

func calm(int, memfs.Op) fault { return noFault }

// live runs one life.
func (w *world) live(p plan) {
	if w.failure() != nil {
		return
	}
	d := &disk{FS: w.mem, world: w, schedule: p.schedule, down: make(chan struct{}), logs: map[string]bool{}}
	w.cutSeed = w.diskRand.Uint64()
	d.SetHook(d.hook)
	done := make(chan struct{})
	go func() {
		defer close(done)
		(&life{world: w, plan: p, disk: d}).run()
		d.release()
	}()
	select {
	case <-done:
	case <-time.After(hangAfter):
		w.fail("the store hangs\n%s", blockedGoroutines())
		return
	}
	w.mem.SetCapacity(0)
	w.removeAll(copiesDir)
	w.tally.lives.Add(1)
}

// removeAll keeps the disk small. What a late call adds meanwhile goes the next time.
func (w *world) removeAll(dir string) {
	ctx := context.Background()
	entries, _ := w.mem.List(ctx, dir)
	for _, e := range entries {
		if e.IsDir {
			w.removeAll(path.Join(dir, e.Name))
		}
		_ = w.mem.Remove(ctx, path.Join(dir, e.Name))
	}
	_ = w.mem.SyncDir(ctx, dir)
}

func (w *world) tick() tick { return tick(w.ticks.Add(1)) }

// secure notes that every write that ended before t is durable.
func (w *world) secure(t tick) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.guarantee.endedBefore = max(w.guarantee.endedBefore, t)
}

func (w *world) count(kind fault) { w.tally.faults[kind].Add(1) }

func (w *world) fail(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		w.err = errors.New(fmt.Sprintf(format, args...) + "\nafter:\n" + w.history.String())
	}
}

func (w *world) failure() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}

// blockedGoroutines lists where the store's goroutines are, those of other worlds included.
func blockedGoroutines() string {
	stacks := make([]byte, 1<<20)
	var b strings.Builder
	for stack := range strings.SplitSeq(string(stacks[:runtime.Stack(stacks, true)]), "\n\n") {
		lines := strings.Split(stack, "\n")
		b.WriteString(lines[0])
		for _, line := range lines[1:] {
			if place := strings.Fields(line); strings.HasPrefix(line, "\t") && !strings.Contains(line, "/src/") {
				b.WriteString(" " + path.Base(place[0]))
			}
		}
		b.WriteString("\n")
	}
	return b.String()
}

// history keeps the last events, and formats them only for a failure.
type history struct {
	mu     sync.Mutex
	events [60]event
	count  int
}

type event struct {
	at     time.Time
	format string
	args   []any
}

func (h *history) add(format string, args ...any) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.events[h.count%len(h.events)] = event{time.Now(), format, args}
	h.count++
}

func (h *history) String() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	var b strings.Builder
	for i := max(0, h.count-len(h.events)); i < h.count; i++ {
		e := h.events[i%len(h.events)]
		fmt.Fprintf(&b, "%s %.200s\n", e.at.Format(clockFormat), fmt.Sprintf(e.format, e.args...))
	}
	return b.String()
}

// tally counts the faults that really struck.
type tally struct {
	lives  atomic.Int64
	faults [faultKinds]atomic.Int64
}

func (t *tally) total() (n int64) {
	for i := range t.faults {
		n += t.faults[i].Load()
	}
	return n
}

func (t *tally) String() string {
	var kinds []string
	for kind := powerCut; kind < faultKinds; kind++ {
		kinds = append(kinds, fmt.Sprint(t.faults[kind].Load(), " ", faultNames[kind]))
	}
	return fmt.Sprintf("%d crashes and faults in %d lives: %s", t.total(), t.lives.Load(), strings.Join(kinds, ", "))
}
