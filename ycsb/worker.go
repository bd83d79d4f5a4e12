package ycsb

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/alarm"
)

// yieldEvery is how many records a thread handles before it lets others run.
// With more busy threads than processors, the runtime would otherwise suspend it
// in mid-operation for many 10 ms turns, and that would count as the store's latency.
const yieldEvery = 64

// A worker is one client thread. After the first operation of each kind, it allocates nothing while they succeed.
type worker struct {
	phase  *phase
	thread int
	choose *chooser

	key         key
	value, read []byte
	scan        scanCheck
	onRecord    func(key, value []byte) bool // scan.record, bound once
	sinceYield  int

	timings            Timings
	finished           atomic.Int64
	scanned, notFounds int64
}

func newWorker(p *phase, thread int, records int64) *worker {
	w := &worker{
		phase:  p,
		thread: thread,
		choose: newChooser(p.Workload, records, p.inserts),
		value:  make([]byte, 0, p.Data.Sizes.Max),
		read:   make([]byte, 0, p.Data.Sizes.Max),
		scan:   scanCheck{phase: p},
	}
	w.onRecord = w.scan.record
	return w
}

// run takes operations until the phase reaches a limit or running ends. Calls
// to the store get ctx instead, so one thread's failure does not fail the others'.
func (w *worker) run(ctx, running context.Context) error {
	p := w.phase
	for running.Err() == nil {
		if w.sinceYield++; w.sinceYield >= yieldEvery {
			w.sinceYield = 0
			runtime.Gosched()
		}
		operation := p.claimed.Add(1) - 1
		if p.Operations > 0 && operation >= p.Operations {
			return nil
		}
		var due time.Duration
		if p.Target > 0 {
			due = time.Duration(float64(operation) * float64(time.Second) / float64(p.Target))
			if p.expired(due) {
				return nil
			}
			if err := alarm.Sleep(running, due-p.now()); err != nil {
				return err
			}
		}

		kind := w.choose.begin(p.stream, operation)
		w.prepare(kind)
		start := p.now()
		value, err := w.issue(ctx, kind)
		end := p.now()
		if err == nil {
			err = w.check(kind, value)
		}
		if err != nil {
			if errors.Is(err, ErrNotFound) {
				w.notFounds++
			}
			return fmt.Errorf("%v of key %s: %w", kind, w.key[:], err)
		}

		if p.Target > 0 {
			start = due // an operation held up behind a slow one has been waiting too
		}
		w.timings.Record(kind, end-start)
		w.finished.Add(1)
		if p.expired(end) {
			return nil
		}
	}
	return running.Err()
}

// prepare makes the operation's key and value, before its clock starts.
func (w *worker) prepare(kind Kind) {
	p := w.phase
	if kind == Insert {
		w.key.set(position(p.inserts.begin(w.thread), p.OrderedKeys))
		w.value = p.values.Append(w.value[:0], w.key[:], 0)
		return
	}
	w.key.set(position(w.choose.record(), p.OrderedKeys))
	switch kind {
	case Update, ReadModifyWrite:
		w.value = p.values.Append(w.value[:0], w.key[:], uint64(w.choose.rng.Int63()))
	case Scan:
		w.scan.begin(w.key, int(w.choose.scanLength(w.choose.rng)))
	}
}

// issue calls the store, and returns the value that it read, if any.
func (w *worker) issue(ctx context.Context, kind Kind) (value []byte, err error) {
	store := w.phase.store
	if kind == Scan {
		return nil, store.Scan(ctx, w.key[:], w.scan.limit, w.onRecord)
	}
	if kind == Read || kind == ReadModifyWrite {
		if value, err = store.Get(ctx, w.key[:], w.read); err != nil || kind == Read {
			return value, err
		}
	}
	return value, store.Put(ctx, w.key[:], w.value, w.phase.Durable)
}

// check verifies and accounts for an operation that the store says succeeded.
func (w *worker) check(kind Kind, value []byte) error {
	switch kind {
	case Insert:
		w.phase.inserts.finish(w.thread)
	case Read, ReadModifyWrite:
		return w.phase.verify(w.key[:], value)
	case Scan:
		w.scanned += int64(w.scan.count)
		w.sinceYield += w.scan.count
		return w.scan.end()
	}
	return nil
}

func (p *phase) verify(key, value []byte) error {
	if p.values.Verify(key, value) {
		return nil
	}
	return fmt.Errorf("%w: the %d-byte value of %q is not from this data set; were the records loaded with another, or another fieldlength?",
		ErrWrongData, len(value), key)
}
