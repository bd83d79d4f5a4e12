// Package commit puts writes in order, makes them durable, and paces them.
//
//  1. A writer waits for the pacer, then takes the next sequence numbers and adds
//     its batch to the newest memtable.
//  2. It is revealed to readers at once, unless it or an earlier write must first be durable.
//  3. One goroutine copies from the memtables to the log, a group at a time. It leaves
//     a large backlog to a flush, which writes it once instead of twice.
package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/memtable"
	"github.com/sluice/sluice/internal/rangedel"
	"github.com/sluice/sluice/internal/tree"
	"github.com/sluice/sluice/vfs"
)

var (
	// ErrUncertain marks a failed write that may still take effect.
	ErrUncertain = errors.New("the write may or may not be applied")
	// ErrConflict means that a transaction read something that has since been written.
	ErrConflict = errors.New("transaction conflicts with another write")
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
	sealed  chan struct{}         // signals the flusher
	logWork chan struct{}         // signals the logger
	stop    context.CancelFunc
	stopped chan struct{}

	mu       sync.Mutex
	buffers  []*buffer // oldest first
	active   *buffer   // the last of them, or nil if that is sealed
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

// hidden is a commit that readers must not see yet.
type hidden struct {
	seq     keys.Seq
	durable bool
	deletes rangedel.Set
	in      *memtable.Memtable // set if it deletes a range
}

// Start returns a running pipeline. recovered holds the writes found in the log, or is nil.
func Start(t *tree.Tree, memory *Memory, recovered *memtable.Memtable, log *slog.Logger) *Pipeline {
	seq := t.Manifest().FlushedSeq
	p := &Pipeline{
		tree: t, memory: memory, log: log, last: seq, durable: seq, flushed: seq,
		sealed: make(chan struct{}, 1), logWork: make(chan struct{}, 1), stopped: make(chan struct{}),
	}
	p.history.init()
	p.Tune(Conditions{RoomBytes: 1 << 62})
	if recovered != nil {
		p.push(&buffer{Memtable: recovered, recovered: true})
		p.last = recovered.Last()
		p.account(recovered.Bytes())
		signal(p.sealed)
	}
	var ctx context.Context
	ctx, p.stop = context.WithCancel(context.Background())
	go p.runLog(ctx)
	return p
}

// Write is one batch to commit.
type Write struct {
	Batch   *batch.Batch
	Durable bool
	Txn     *Txn // if set, the batch commits only if the transaction's reads still hold
}

// Commit applies a batch that is not empty, and is no larger than MaxBatchBytes.
func (p *Pipeline) Commit(ctx context.Context, w Write) error {
	if err := p.admit(ctx, w); err != nil {
		return err
	}
	p.mu.Lock()
	if err := p.enter(ctx, w.Txn); err != nil {
		p.mu.Unlock()
		return err
	}
	seq, revealed := p.add(w)
	if revealed {
		p.mu.Unlock()
		return nil
	}
	changed := p.watch()
	p.mu.Unlock()
	select { // the usual case takes no lock to wake up
	case <-changed:
		if p.tree.Visible() >= seq {
			return nil
		}
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.await(ctx, func() bool { return p.tree.Visible() >= seq }, p.stuck); err != nil {
		return fmt.Errorf("%w: %w", ErrUncertain, err)
	}
	return nil
}

// enter waits until a write may take its place in the order. It requires p.mu.
func (p *Pipeline) enter(ctx context.Context, txn *Txn) error {
	if p.gated {
		if err := p.await(ctx, func() bool { return !p.gated }, p.Refusal); err != nil {
			return err
		}
	}
	if err := p.Refusal(); err != nil {
		return err
	}
	if txn == nil {
		return nil
	}
	if winner := txn.conflict(); winner != 0 {
		// A retry that could not see the winner yet would only lose again.
		_ = p.await(ctx, func() bool { return p.tree.Visible() >= winner }, p.stuck)
		return ErrConflict
	}
	return nil
}

// add requires p.mu.
func (p *Pipeline) add(w Write) (seq keys.Seq, revealed bool) {
	if p.active == nil {
		p.active = &buffer{Memtable: memtable.New(p.tree.Env.Arena, p.last)}
		p.push(p.active)
		p.tree.AddMemtable(p.active.Memtable)
	}
	b := p.active
	size, deletes := b.Bytes(), b.Deletes()
	p.last = b.Add(w.Batch)
	p.account(b.Bytes() - size)
	p.Commits.Add(1)

	h := hidden{seq: p.last, durable: w.Durable}
	if b.Deletes() != deletes {
		h.deletes, h.in = b.Deletes(), b.Memtable
	}
	revealed = !w.Durable && len(p.hidden) == 0
	if !revealed || p.history.txns > 0 {
		p.history.add(p.last, w.Batch)
	}
	if revealed {
		p.reveal(h)
	} else {
		p.hidden = append(p.hidden, h)
	}

	if w.Durable {
		p.wanted, p.arrivals = p.last, p.arrivals+1
	}
	first := b.unloggedSince.IsZero()
	if first {
		b.unloggedSince = time.Now()
		b.lastWrite = b.unloggedSince
	}
	if first || w.Durable || (size^b.Bytes())&^(frameBytes-1) != 0 {
		signal(p.logWork)
	}
	if b.Bytes() >= p.limits.memtableBytes.Load() {
		p.seal()
	}
	return p.last, revealed
}

func (p *Pipeline) push(b *buffer) {
	if len(p.buffers) == 0 {
		p.memory.holders.Add(1)
	}
	p.buffers = append(p.buffers, b)
}

func (p *Pipeline) account(bytes int64) {
	p.limits.backlog.Add(bytes)
	p.memory.bytes.Add(bytes)
}

// seal hands the active memtable, if there is one, to the flusher. It requires p.mu.
func (p *Pipeline) seal() {
	if p.active != nil {
		p.active = nil
		signal(p.sealed)
	}
}

func (p *Pipeline) reveal(h hidden) {
	if h.in != nil {
		p.tree.RevealDeletes(h.seq, h.in, h.deletes)
	} else {
		p.tree.Reveal(h.seq)
	}
	p.history.reveal(h.seq)
}

// advance notes that the writes up to seq are durable. It requires p.mu.
func (p *Pipeline) advance(seq keys.Seq) {
	p.durable = max(p.durable, seq)
	n := 0
	for ; n < len(p.hidden) && (!p.hidden[n].durable || p.hidden[n].seq <= p.durable); n++ {
		p.reveal(p.hidden[n])
	}
	kept := copy(p.hidden, p.hidden[n:])
	clear(p.hidden[kept:])
	p.hidden = p.hidden[:kept]
	p.broadcast()
}

// Sync waits until every earlier write is durable. That settles the uncertain ones,
// so it fails once a fault has left their fate to the next Open.
func (p *Pipeline) Sync(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.await(ctx, func() bool { return !p.gated }, p.stuck); err != nil {
		return err
	}
	if p.failure != nil {
		return p.failure
	}
	return p.sync(ctx, p.stuck)
}

func (p *Pipeline) sync(ctx context.Context, trouble func() error) error {
	seq := p.last
	if p.durable < seq {
		p.wanted = seq
		signal(p.logWork)
	}
	return p.await(ctx, func() bool { return p.durable >= seq }, trouble)
}

// stuck says why nothing more can become durable at present, if that is so. It requires p.mu.
func (p *Pipeline) stuck() error {
	return cmp.Or(p.failure, p.bothBlocked())
}

// bothBlocked says why neither a flush nor the log can go on, if that is so. It requires p.mu.
func (p *Pipeline) bothBlocked() error {
	if p.logTrouble != nil || len(p.buffers) > 0 && p.buffers[0].recovered {
		return p.flushTrouble
	}
	return nil
}

// Fail refuses all further writes.
func (p *Pipeline) Fail(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fail(err)
}

func (p *Pipeline) fail(cause error) {
	if p.failure != nil {
		return
	}
	err := refusedFor(cause)
	p.failure = err
	p.refusal.CompareAndSwap(nil, &err)
	p.log.Error("writes are refused until the store is reopened", "cause", cause)
	p.broadcast()
}

func refusedFor(cause error) error {
	return fmt.Errorf("writes are refused until the store is reopened: %w", cause)
}

// Refusal returns why writes are refused for good, or nil.
func (p *Pipeline) Refusal() error {
	if err := p.refusal.Load(); err != nil {
		return *err
	}
	if err := p.tree.Failure(); err != nil { // the save may have been one that nobody waited for
		return refusedFor(err)
	}
	return nil
}

// Err is Refusal, or else ErrNoSpace while values are being refused for that.
func (p *Pipeline) Err() error {
	if err := p.Refusal(); err != nil || p.hasRoom(0) {
		return err
	}
	return vfs.ErrNoSpace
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

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
