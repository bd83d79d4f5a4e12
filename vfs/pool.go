package vfs

import (
	"context"
	"io"
	"io/fs"
	"sync/atomic"
	"time"
)

// A call keeps its place in a pool until the kernel is done with it, even if its
// caller has left. So these also bound the threads that a hung volume can hold.
const (
	maxReads  = 64 // twice what 100,000 IOPS need at 0.3 ms
	maxWrites = 32 // the log and several Writers
	maxCalls  = 16 // everything else is rare, and mostly queues for one journal
	maxCloses = 4

	// closePatience is how long Close, which has no context, waits for the kernel.
	closePatience = 250 * time.Millisecond

	// After loneStreak reads with no other in flight, the next one simply blocks its thread.
	// That spares a lone reader two wake-ups, which take as long as a fast disk does.
	loneStreak = 16
)

// callPool runs blocking calls, as many at a time as its capacity.
type callPool chan struct{}

// run returns call's error, or ctx's if that ends first. If an abandoned call
// then succeeds, undo, which may be nil, disposes of what it made.
func (p callPool) run(ctx context.Context, call func() error, undo func()) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case p <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	if ctx.Done() == nil {
		defer func() { <-p }()
		return call()
	}
	result := make(chan error)
	go func() {
		defer func() { <-p }()
		err := call()
		select {
		case result <- err:
		case <-ctx.Done():
			if err == nil && undo != nil {
				undo()
			}
		}
	}()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// closer closes descriptors. That can block too: the last close of a removed
// file frees its blocks.
type closer struct {
	slots   callPool
	overdue atomic.Int32 // closes that outlasted their caller's patience
}

func (c *closer) close(f io.Closer) error {
	result := make(chan error, 1)
	go func() { result <- c.slots.run(context.Background(), f.Close, nil) }()
	if c.overdue.Load() > 0 { // a hung volume costs one wait, not one a file
		return nil
	}
	select {
	case err := <-result:
		return err
	case <-time.After(closePatience):
		c.overdue.Add(1)
		go func() {
			<-result //nolint:errcheck // the caller has gone
			c.overdue.Add(-1)
		}()
		return nil
	}
}

// requestPool holds the idle requests for reads or for writes. A nil one has not
// been needed yet.
type requestPool chan *request

func newRequestPool(size int) requestPool {
	p := make(requestPool, size)
	for range size {
		p <- nil
	}
	return p
}

// request is one read or write. It is reused, so that neither allocates.
type request struct {
	pool  requestPool
	start func()        // r.submit, bound once
	done  chan struct{} // tells the caller, if it still waits
	// settled is set by the first of completion and abandonment; the second of
	// them returns the request to its pool.
	settled atomic.Bool

	file  *osFile
	p     []byte // keeps the memory alive while the kernel uses it
	off   int64
	write bool
	n     int
	err   error
}

func (p requestPool) run(ctx context.Context, f *osFile, buf []byte, off int64, write bool) (int, error) {
	r, err := p.take(ctx)
	if err != nil {
		return 0, err
	}
	if !f.acquire() {
		r.recycle()
		return 0, fs.ErrClosed
	}
	r.file, r.p, r.off, r.write = f, buf, off, write
	if ctx.Done() == nil {
		r.submit()
		<-r.done
	} else {
		// Even an asynchronous submission can block, RWF_NOWAIT or not: on a full
		// request queue, or on the journal for a file's times. So a caller who may
		// have to leave never makes it. The new goroutine runs next on this thread.
		go r.start()
		select {
		case <-r.done:
		case <-ctx.Done():
			if !r.settled.Swap(true) {
				return 0, ctx.Err()
			}
			<-r.done
		}
	}
	defer r.recycle()
	return r.n, r.err
}

func (p requestPool) take(ctx context.Context) (r *request, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case r = <-p:
	default:
		select {
		case r = <-p:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	if r == nil {
		r = &request{pool: p, done: make(chan struct{}, 1)}
		r.start = r.submit
	}
	return r, nil
}

func (r *request) submit() {
	if r.file.Direct() && !r.lone() && r.file.fs.aio.submit(r) {
		return
	}
	r.runBlocking()
}

func (r *request) runBlocking() {
	if r.write {
		r.complete(r.file.write(r.p, r.off))
	} else {
		r.complete(r.file.read(r.p, r.off))
	}
}

func (r *request) lone() bool {
	streak := &r.file.fs.loneReads
	if r.write || len(r.pool) < cap(r.pool)-1 {
		streak.Store(0)
		return false
	}
	return streak.Add(1) > loneStreak
}

func (r *request) complete(n int, err error) {
	r.n, r.err = n, err
	r.file.release()
	if r.settled.Swap(true) {
		r.recycle()
	} else {
		r.done <- struct{}{}
	}
}

func (r *request) recycle() {
	r.file, r.p = nil, nil
	r.settled.Store(false)
	r.pool <- r
}
