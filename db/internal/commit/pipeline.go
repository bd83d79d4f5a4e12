package commit

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/db/internal/memtable"
	"github.com/sluice/sluice/db/internal/tree"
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
	tree   *tree.Tree
	memory *Memory
	log    *slog.Logger
	pacer  pacer
	limits limits

	refusal atomic.Pointer[error] // why writes are refused for good
	sealed  alarm.Bell            // for the flusher
	logWork alarm.Bell            // for the logger
	stop    context.CancelFunc
	stopped chan struct{}

	mu       sync.Mutex
	buffers  []*buffer // oldest first
	active   *buffer   // the last of them, or nil if that is sealed
	held     int64     // their bytes
	last     keys.Seq
	durable  keys.Seq
	flushed  keys.Seq
	wanted   keys.Seq // someone is waiting for it to be durable
	arrivals int      // durable commits that no log write has taken yet
	hidden   []hidden
	history  history
	gated    bool          // a bypass is under way
	changed  chan struct{} // if not nil, closed at the next change that anyone may be waiting for

	failure      error // the first fault that stops writes
	flushTrouble error // why the oldest memtable cannot be flushed at present
	logTrouble   error // and why nothing can be logged
}

// buffer is a memtable on its way to the disk.
type buffer struct {
	*memtable.Memtable
	unloggedSince time.Time // zero if the log has taken everything
	lastWrite     time.Time // roughly
	logBytes      int64
	recovered     bool // the log that holds it belongs to an earlier Open
	taken         bool // by the flusher
}

// Start returns a running pipeline. recovered holds the writes found in the log, or is nil.
func Start(t *tree.Tree, memory *Memory, recovered *memtable.Memtable, log *slog.Logger) *Pipeline {
	seq := t.Manifest().FlushedSeq
	p := &Pipeline{
		tree: t, memory: memory, log: log, last: seq, durable: seq, flushed: seq,
		sealed: alarm.NewBell(), logWork: alarm.NewBell(), stopped: make(chan struct{}),
	}
	p.history.init()
	p.Tune(Conditions{RoomBytes: 1 << 62, DeleteRoomBytes: 1 << 62})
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
		p.memory.holders.Add(1)
	}
	p.buffers = append(p.buffers, b)
}

func (p *Pipeline) account(bytes int64) {
	p.limits.backlog.Add(bytes)
	p.hold(bytes)
}

// hold counts more bytes of memtables, or fewer. It requires p.mu.
func (p *Pipeline) hold(bytes int64) {
	p.held += bytes
	if p.memory.bytes.Add(bytes); p.flushTrouble != nil {
		p.memory.stranded.Add(bytes)
	}
}

// setFlushTrouble requires p.mu.
func (p *Pipeline) setFlushTrouble(err error) {
	if err != nil && p.flushTrouble == nil {
		p.memory.stranded.Add(p.held)
	} else if err == nil && p.flushTrouble != nil {
		p.memory.stranded.Add(-p.held)
	}
	p.flushTrouble = err
	p.limits.troubled.Store(err != nil)
}

// seal hands the active memtable, if there is one, to the flusher. It requires p.mu.
func (p *Pipeline) seal() {
	if p.active != nil {
		p.active = nil
		p.sealed.Ring()
	}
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
		changed := p.watch()
		p.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		p.mu.Lock()
	}
	return nil
}

func (p *Pipeline) watch() <-chan struct{} {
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
