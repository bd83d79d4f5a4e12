package commit

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/tidwall/btree"
)

const (
	// A large write is granted in pieces of this size, so that no writer waits long for the debt of another.
	maxGrantBytes = 16 << 10
	// Waiting writers are served no more often than minPause. Credit builds up meanwhile, so that few writes wait at all.
	minPause, maxPause = time.Millisecond, 10 * time.Millisecond
	burst              = 2 * minPause
)

// pacer is a token bucket of bytes, which the writers that wait for it share equally.
// So a small write passes any number of larger ones, and yet none starves.
type pacer struct {
	timer *time.Timer // runs while anyone waits

	mu           sync.Mutex
	credit       float64 // bytes; negative by at most one grant
	refilled     time.Time
	share        float64 // the bytes that a writer would have had if it had always been waiting
	waiting      *btree.BTreeG[*request]
	waitingBytes float64
	arrivals     uint64
	passedBytes  float64 // that have gone first, less half of what has been granted since
}

type request struct {
	bytes   float64
	due     float64 // the share at which it has been paid for
	arrival uint64  // breaks ties
	answer  chan error
}

func (p *pacer) init(serve func()) {
	p.waiting = btree.NewBTreeGOptions(func(a, b *request) bool {
		return a.due < b.due || a.due == b.due && a.arrival < b.arrival
	}, btree.Options{NoLocks: true})
	p.timer = stoppedTimer(serve)
}

// stoppedTimer returns a timer that calls f only after a Reset.
func stoppedTimer(f func()) *time.Timer {
	t := time.AfterFunc(math.MaxInt64, f)
	t.Stop()
	return t
}

// weight is how much of the rate a writer gets.
type weight int

const (
	oneWriter weight = iota
	// allWriters is as much as the others together. An ingest is one writer, and beside hundreds would never end.
	allWriters
)

// take returns once bytes have been granted, and says how long it waited.
func (p *pacer) take(ctx context.Context, bytes int64, w weight, rate float64) (time.Duration, error) {
	p.mu.Lock()
	if p.waiting.Len() == 0 {
		p.refill(rate)
		if p.credit > 0 {
			p.credit -= float64(bytes)
			p.mu.Unlock()
			return 0, nil
		}
		p.schedule(float64(bytes), rate)
	}
	p.arrivals++
	r := &request{bytes: float64(bytes), due: p.share + float64(bytes), arrival: p.arrivals, answer: make(chan error, 1)}
	if w == allWriters {
		r.due = p.share + r.bytes/float64(max(p.waiting.Len(), 1))
	}
	p.letPass(r)
	p.waiting.Set(r)
	p.waitingBytes += r.bytes
	p.mu.Unlock()

	start := time.Now()
	select {
	case err := <-r.answer:
		return time.Since(start), err
	case <-ctx.Done():
		p.mu.Lock()
		defer p.mu.Unlock()
		p.remove(r)
		return time.Since(start), ctx.Err()
	}
}

// letPass puts r first if it is small beside the others. Writers that arrive together fall due together,
// and r would wait for all of them. Those that pass get at most half of the rate. It requires p.mu.
func (p *pacer) letPass(r *request) {
	const smallShare, maxPassedBytes = 8, 4 << 10
	first, ok := p.waiting.Min()
	if !ok || r.due < first.due {
		return
	}
	small := r.bytes*smallShare <= p.waitingBytes/float64(p.waiting.Len())
	if small && p.passedBytes+r.bytes <= maxPassedBytes {
		p.passedBytes += r.bytes
		r.due = math.Nextafter(first.due, math.Inf(-1))
	}
}

// serve grants what the credit allows, soonest due first, and about maxBytes at most.
func (p *pacer) serve(rate float64, maxBytes int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refill(rate)
	p.credit = min(p.credit, float64(max(maxBytes, maxGrantBytes)))
	for p.waiting.Len() > 0 {
		// Nothing is granted on loan, which a small write that came next would have to wait out.
		r, _ := p.waiting.Min()
		if r.bytes > p.credit {
			p.schedule(r.bytes, rate)
			return
		}
		p.credit -= r.bytes
		p.passedBytes = max(p.passedBytes-r.bytes/2, 0)
		p.share += r.bytes / float64(p.waiting.Len())
		p.remove(r)
		r.answer <- nil
	}
}

// refuseAll ends every wait with err.
func (p *pacer) refuseAll(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.waiting.Items() {
		p.remove(r)
		r.answer <- err
	}
}

// remove requires p.mu, as do refill and schedule.
func (p *pacer) remove(r *request) {
	if _, found := p.waiting.Delete(r); found {
		p.waitingBytes -= r.bytes
	}
}

func (p *pacer) refill(rate float64) {
	const fastest = 1 << 36 // stands in for no limit
	rate = min(rate, fastest)
	now := time.Now()
	earned := rate * now.Sub(p.refilled).Seconds()
	p.credit = min(p.credit+earned, p.waitingBytes+rate*burst.Seconds())
	p.refilled = now
}

// schedule sets the timer for when there will be credit for so many bytes.
func (p *pacer) schedule(bytes, rate float64) {
	pause := maxPause
	if lacking := bytes - p.credit; lacking < rate*maxPause.Seconds() {
		pause = max(time.Duration(lacking/rate*float64(time.Second)), minPause)
	}
	p.timer.Reset(pause)
}
