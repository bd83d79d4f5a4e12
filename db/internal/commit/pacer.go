package commit

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/db/internal/memtable"
	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/vfs"
)

const (
	// Pacing begins once a full memtable is waiting, and stops writers at this much more.
	backlogSlack = 0.6
	// Across a pool it begins when memtables hold half of the memory, with this much slack.
	poolSlack = 0.15

	// A writer sleeps at least minPause, and earns credit meanwhile, so that few writes sleep at all.
	minPause, maxPause = time.Millisecond, 10 * time.Millisecond
	burst              = 2 * minPause

	// smallWriteBytes: a durable write up to this size pays, but queues only when writers are stopped.
	smallWriteBytes = 16 << 10
	// Writers that never block would keep completed I/O waiting for a processor.
	yieldBytes = 32 << 10
)

// pacer admits bytes, first come first served, at a rate that falls smoothly from
// unlimited to nothing as pressure goes from 0 to 1. Wherever the disk's real rate
// lies, pressure settles where the two are equal.
type pacer struct {
	admitted atomic.Int64
	waited   atomic.Bool

	mu      sync.Mutex
	asked   float64 // bytes, while under pressure
	granted float64
	at      time.Time
}

// rate returns the bytes a second that writers may have, or false if there is no limit.
func (p *Pipeline) rate() (bytesPerSec float64, limited bool) {
	c := p.limits.conditions.Load()
	byBacklog := (float64(p.limits.backlog.Load())/float64(p.limits.memtableBytes.Load()) - 1) / backlogSlack
	byPool := (p.memory.fullness() - 0.5) / poolSlack
	x, debt := min(max(byBacklog, byPool), 1), c.Debt
	if x <= 0 && debt <= 0 {
		return 0, false
	}
	// Debt weighs more, since each byte admitted then costs several in merges.
	return 1.5 * float64(c.BytesPerSec) * min((1-x)/max(x, 0), (1-debt)*(1-debt)/debt), true
}

// admit waits until w may be written, or says why it may not.
func (p *Pipeline) admit(ctx context.Context, w Write) error {
	size := memtable.Cost(w.Batch)
	if after := p.pacer.admitted.Add(size); after/yieldBytes != (after-size)/yieldBytes && !w.Durable {
		runtime.Gosched()
	}
	return p.Pace(ctx, w.Batch, size, w.Durable && size <= smallWriteBytes)
}

// Pace waits for the turn of a write of this size. If b is not nil it must fit on
// the disk, for which deletes wait if a merge is in the way. A write that is urgent
// waits only while all writers are stopped.
func (p *Pipeline) Pace(ctx context.Context, b *batch.Batch, size int64, urgent bool) error {
	ticket := -1.0
	for {
		if err := p.Refusal(); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if b != nil && !p.fits(b, size) {
			if b.HasPuts || !p.limits.conditions.Load().Borrowed {
				return vfs.ErrNoSpace
			}
			time.Sleep(maxPause)
			continue
		}
		rate, limited := p.rate()
		if !limited {
			return nil
		}
		pause := p.pacer.turn(&ticket, size, rate)
		if rate > 0 && (pause == 0 || urgent) {
			return nil
		}
		if rate == 0 {
			if err := p.fullForGood(); err != nil {
				return err
			}
		}
		p.pacer.waited.Store(true)
		p.PacingWait.Add(int64(pause))
		time.Sleep(pause)
	}
}

// fullForGood returns an error if stopped writers are waiting for something that lacks disk space.
func (p *Pipeline) fullForGood() error {
	if !p.limits.troubled.Load() {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.flushTrouble
}

// turn takes a ticket on its first call, and returns how long to sleep before asking again, or 0.
func (p *pacer) turn(ticket *float64, size int64, rate float64) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	p.granted = min(p.granted+rate*now.Sub(p.at).Seconds(), p.asked+rate*burst.Seconds())
	p.at = now
	if *ticket < 0 {
		*ticket, p.asked = p.asked, p.asked+float64(size)
	}
	switch {
	case rate == 0:
		return maxPause
	case *ticket <= p.granted:
		return 0
	}
	return max(time.Duration(min((*ticket-p.granted)/rate, maxPause.Seconds())*float64(time.Second)), minPause)
}
