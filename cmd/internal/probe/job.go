package probe

import (
	"cmp"
	"context"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/alarm"
	"github.com/sluice/sluice/vfs"
)

// A job is a pattern of requests. It ends at duration or maxRequests, whichever
// is set and comes first.
type job struct {
	bytes        int // of one request
	depth        int // requests in flight at most
	writePercent int
	sequential   bool
	from         int64 // where a sequential job starts
	giantEvery   int64 // if set, one request in this many is giantBytes long

	// If interval is set, burst requests fall due at the start of each.
	// Otherwise a request is sent as soon as another completes.
	burst    int64
	interval time.Duration

	duration    time.Duration
	maxRequests int64
}

// A sample is one completed request.
type sample struct {
	done    time.Duration // since the job began
	latency time.Duration
}

// run carries out j on the scratch file.
func (s *scratch) run(ctx context.Context, j job) (trace, error) {
	group, ctx := errgroup.WithContext(ctx)
	r := runner{job: j, scratch: s}
	workers := make([]*worker, j.depth)
	for i := range workers {
		workers[i] = newWorker(j, uint64(s.written), uint64(i))
	}
	r.start = time.Now()
	for _, w := range workers {
		group.Go(func() error { return r.work(ctx, w) })
	}
	if err := group.Wait(); err != nil {
		return nil, err // The device may still be using the buffers, so they are not released.
	}
	var t trace
	for _, w := range workers {
		w.buffer.Release()
		t = append(t, w.samples...)
		s.written += w.written
	}
	slices.SortFunc(t, func(a, b sample) int { return cmp.Compare(a.done, b.done) })
	return t, nil
}

// A runner deals out the requests of one job.
type runner struct {
	job
	scratch *scratch
	start   time.Time
	dealt   atomic.Int64
}

// A worker keeps one request in flight.
type worker struct {
	random  *rand.Rand
	buffer  *vfs.Buffer
	samples []sample
	written int64
}

func newWorker(j job, seed1, seed2 uint64) *worker {
	w := &worker{random: rand.New(rand.NewPCG(seed1, seed2)), buffer: vfs.NewBuffer(j.bytes)}
	if j.writePercent > 0 { // Random bytes, or a volume that compresses would flatter itself.
		for rest := w.buffer.Bytes; len(rest) >= 8; rest = rest[8:] {
			binary.LittleEndian.PutUint64(rest, w.random.Uint64())
		}
	}
	return w
}

func (r *runner) work(ctx context.Context, w *worker) error {
	for {
		n := r.dealt.Add(1) - 1
		now := time.Since(r.start)
		due := now
		if r.interval > 0 {
			due = max(now, time.Duration(n/r.burst)*r.interval)
		}
		outOfTime := r.duration > 0 && due >= r.duration
		outOfRequests := r.maxRequests > 0 && n >= r.maxRequests
		if outOfTime || outOfRequests {
			return nil
		}
		if due > now {
			if err := alarm.Sleep(ctx, due-now); err != nil {
				return err
			}
		}
		if err := r.send(ctx, w, n); err != nil {
			return err
		}
	}
}

// send makes the job's nth request.
func (r *runner) send(ctx context.Context, w *worker, n int64) (err error) {
	buffer := w.buffer
	if r.giantEvery > 0 && n%r.giantEvery == 0 {
		buffer = vfs.NewBuffer(giantBytes)
	}
	size := int64(len(buffer.Bytes))
	slots := r.scratch.bytes / size
	offset := w.random.Int64N(slots) * size
	if r.sequential {
		offset = (r.from/size + n) % slots * size
	}

	sent := time.Since(r.start)
	if r.writesAmong(n+1) > r.writesAmong(n) {
		err = r.scratch.file.WriteAt(ctx, buffer.Bytes, offset)
		w.written += size
	} else {
		_, err = r.scratch.file.ReadAt(ctx, buffer.Bytes, offset)
	}
	if err != nil {
		return err
	}
	done := time.Since(r.start)
	w.samples = append(w.samples, sample{done: done, latency: done - sent})
	if buffer != w.buffer {
		buffer.Release()
	}
	return nil
}

// writesAmong returns how many of the job's first n requests are writes.
func (j job) writesAmong(n int64) int64 { return n * int64(j.writePercent) / 100 }

// paced returns j sending perSec requests a second, burst at a time.
func (j job) paced(perSec float64, burst int64) job {
	j.burst = burst
	j.interval = seconds(float64(burst) / perSec)
	return j
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
