package commit

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/alarm"
)

const (
	// A turn lasts half as long as the log write before it, so NoSync writers get a third of the time.
	turnShare = 2
	// maxTurn is for a log write that was held up.
	maxTurn = 2 * time.Millisecond
	// turnPatience ends a turn in which nobody has written for so long.
	turnPatience = 150 * time.Microsecond
	// A turn with fewer commits than minTurnCommits was not worth the durable writers' wait.
	// Each such turn doubles the number of turns that are left out, up to maxSkippedTurns.
	minTurnCommits, maxSkippedTurns = 8, 32
)

// turn shares the time between durable writers and NoSync ones.
//
// A NoSync write cannot return while the log is writing an earlier durable one. To be visible it
// would have to come first in the order, and then that log write would have had to hold it. Beside
// a busy durable writer it would thus make one commit for each log write. Instead, once it has
// been held up, durable writers wait outside the order for a while after the log write.
type turn struct {
	held atomic.Int64 // NoSync commits that were hidden, and have not returned yet

	// The rest is under the pipeline's lock.
	wanted  bool
	logging bool          // a log write is in flight
	running bool          // that write has ended, and the turn has begun
	over    chan struct{} // if not nil, durable writers wait for it to close
	waiters int           // that do
	skip    int           // how many more turns to leave out
	backoff int
}

// hold notes that a NoSync commit is waiting for a durable one.
func (t *turn) hold() {
	t.held.Add(1)
	t.wanted = true
	t.announce()
}

func (t *turn) beginWrite() {
	t.logging = true
	t.announce()
}

// announce keeps durable writers out if a turn is to follow the log write. They would only have waited for it inside.
func (t *turn) announce() {
	if t.wanted && t.logging && t.skip == 0 && t.over == nil {
		t.over = make(chan struct{})
	}
}

func (t *turn) end() {
	if t.over != nil {
		close(t.over)
	}
	t.over, t.running = nil, false
}

// awaitTurn makes a durable writer wait out one turn at most. It requires p.mu, and releases it meanwhile.
func (p *Pipeline) awaitTurn(ctx context.Context) error {
	over := p.turn.over
	if over == nil || p.Refusal() != nil || p.stuck() != nil {
		return nil
	}
	p.turn.waiters++
	p.mu.Unlock()
	defer p.mu.Lock()
	select {
	case <-over:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// turnBytes ends a turn early, so that the next durable write still costs one short operation.
func (p *Pipeline) turnBytes() int64 { return min(frameBytes/2, p.memtableBytes()/bulkShare/2) }

// giveTurn follows a log write that took so long. It requires mu, and releases it meanwhile.
func (l *logger) giveTurn(ctx context.Context, took time.Duration) {
	t := &l.turn
	switch {
	case !t.wanted:
	case t.over == nil:
		t.wanted, t.skip = false, max(t.skip-1, 0)
	case len(l.hidden) == 0: // or else NoSync writers would still be held, and it follows the next write
		before := l.Commits.Load()
		l.runTurn(ctx, min(took/turnShare, maxTurn))
		if l.Commits.Load()-before >= minTurnCommits {
			t.backoff = 0
		} else {
			t.backoff = min(2*t.backoff+1, maxSkippedTurns)
		}
		t.wanted, t.skip = false, t.backoff
	}
	l.writers, t.waiters = max(l.writers, t.waiters), 0
	t.end()
}

func (l *logger) runTurn(ctx context.Context, length time.Duration) {
	t := &l.turn
	t.running = true
	for end := time.Now().Add(length); t.running && time.Now().Before(end); {
		last := l.last
		l.mu.Unlock()
		err := alarm.Sleep(ctx, min(turnPatience, time.Until(end)))
		l.mu.Lock()
		if idle := l.last == last && t.held.Load() == 0; idle || err != nil {
			return
		}
	}
}
