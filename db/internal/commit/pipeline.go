package commit

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/db/internal/memtable"
	"github.com/sluice/sluice/db/internal/pressure"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/db/internal/watch"
	"github.com/sluice/sluice/internal/alarm"
	"github.com/sluice/sluice/internal/keys"
)

// Counters count a store's writes.
type Counters struct {
	Commits, LogWrites, LogBytes atomic.Int64
	PacingWait                   atomic.Int64 // nanoseconds
}

// Pipeline is safe for concurrent use.
type Pipeline struct {
	Counters
	tree     *tree.Tree
	memory   *Memory
	watchers *watch.Set
	log      *slog.Logger

	limits        atomic.Pointer[pressure.Limits]
	pacer         pacer
	admitted      atomic.Int64 // bytes, in all
	tablesWaiting atomic.Bool  // CommitTables is in progress
	waitingBytes  atomic.Int64 // of the durable writes that have been admitted, and have not returned
	backlog       atomic.Int64 // memtable bytes that the flusher has not reached
	growth        atomic.Int64 // bytes that the memtable will soon take from the arena
	waited        atomic.Bool  // a writer has been held up

	refusal atomic.Pointer[error] // why writes are refused for good
	sealed  alarm.Bell            // for the flusher
	logWork alarm.Bell            // for the logger
	stop    context.CancelFunc
	stopped chan struct{}

	mu        sync.Mutex
	buffers   []*buffer // oldest first
	active    *buffer   // the last of them, or nil if that is sealed
	heldBytes int64     // of them all
	loading   bool      // one of them is bulk
	last      keys.Seq
	durable   keys.Seq
	flushed   keys.Seq
	wanted    keys.Seq // someone is waiting for it to be durable
	arrivals  int      // durable commits that no log write has taken yet
	hidden    []hidden
	history   history
	appends   appends
	turn      turn
	gated     bool          // writers must wait for CommitTables
	changed   chan struct{} // if not nil, closed at the next change that anyone may be waiting for

	undurable       []arrival // oldest first; about one for each frame of the log
	overdue         atomic.Bool
	overdueTimer    *time.Timer
	overdueTimerSet bool
	flushAwaited    bool

	failure           error       // the first fault that stops writes
	flushTrouble      error       // why the oldest memtable cannot be written at present
	manifestTrouble   error       // why no manifest can be saved at present
	logTrouble        error       // why nothing can be logged at present
	cannotFlush       atomic.Bool // there is trouble of the first two kinds
	logAwaitsManifest atomic.Bool
}

// buffer is a memtable on its way to the disk.
type buffer struct {
	*memtable.Memtable
	unloggedSince time.Time // zero if the log has taken everything
	lastWrite     time.Time // roughly
	logBytes      int64
	deletes       bool // a batch in it did nothing but delete, or deleted a range
	recovered     bool // the log that holds it belongs to an earlier Open
	taken         bool // by the flusher
}

// Start returns a running pipeline. recovered holds the writes found in the log, or is nil.
// It admits no write until SetLimits has been called.
func Start(t *tree.Tree, memory *Memory, watchers *watch.Set, recovered *memtable.Memtable, log *slog.Logger) *Pipeline {
	seq := t.Manifest().FlushedSeq
	p := &Pipeline{
		tree: t, memory: memory, watchers: watchers, log: log, last: seq, durable: seq, flushed: seq,
		sealed: alarm.NewBell(), logWork: alarm.NewBell(), stopped: make(chan struct{}),
	}
	p.history.init()
	p.pacer.init(p.servePacer)
	p.overdueTimer = stoppedTimer(p.onOverdueTimer)
	p.limits.Store(new(pressure.Limits))
	if recovered != nil {
		p.push(&buffer{Memtable: recovered, recovered: true})
		p.last = recovered.Last()
		p.account(recovered.Bytes())
		p.sealed.Ring()
	}
	var ctx context.Context
	ctx, p.stop = context.WithCancel(context.Background())
	go p.runLog(ctx)
	return p
}

func (p *Pipeline) push(b *buffer) {
	if len(p.buffers) == 0 {
		p.memory.stores.Add(1)
	}
	p.buffers = append(p.buffers, b)
}

func (p *Pipeline) account(bytes int64) {
	p.backlog.Add(bytes)
	p.countBytes(bytes)
}

// await waits until done, trouble or the end of ctx. It requires p.mu, and releases it meanwhile.
func (p *Pipeline) await(ctx context.Context, done func() bool, trouble func() error) error {
	for !done() {
		if err := trouble(); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		changed := p.nextChange()
		p.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		p.mu.Lock()
	}
	return nil
}

func (p *Pipeline) nextChange() <-chan struct{} {
	if p.changed == nil {
		p.changed = make(chan struct{})
	}
	return p.changed
}

func (p *Pipeline) broadcast() {
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
}
