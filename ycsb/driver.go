package ycsb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/ycsb/dataset"
)

// progressInterval is short enough for a smooth progress bar.
const progressInterval = 200 * time.Millisecond

// A Driver runs phases on one store, one after another.
type Driver struct {
	Store Store
	// Records is how many records the store holds. Run keeps it up to date, so
	// that each phase reads what earlier ones inserted and inserts new keys.
	Records int64
	// Progress, if set, is called a few times a second on Run's goroutine, and when a phase ends.
	Progress func(Progress)

	data   Data
	values *dataset.Set // opened from data
}

// Progress is how far a phase has come.
type Progress struct {
	Operations int64 // finished so far
	Elapsed    time.Duration
	Fraction   float64 // 0 to 1, of whichever limit is nearer
}

// A phase is what the threads of one run share.
type phase struct {
	Workload
	store   Store
	values  *dataset.Set
	stream  uint64 // seeds the operations
	inserts *insertions
	lastKey func() key // the greatest key at the start
	workers []*worker

	start   time.Time
	elapsed time.Duration // set when the phase ends
	claimed atomic.Int64  // operations that threads have taken on
}

// Run runs one phase. It stops at the first error, missing record or wrong
// value, and then returns the figures so far with the error.
func (d *Driver) Run(ctx context.Context, w Workload) (Result, error) {
	p, err := d.prepare(w)
	if err != nil {
		return Result{}, err
	}
	p.start = time.Now()
	done := make(chan error)
	go func() { done <- p.run(ctx) }()

	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	for running := true; running; {
		select {
		case <-ticker.C:
		case err = <-done:
			running = false
		}
		if d.Progress != nil {
			d.Progress(p.progress())
		}
	}

	d.Records = max(d.Records, p.inserts.complete())
	result := p.result()
	result.Records = d.Records
	if err != nil {
		return result, fmt.Errorf("workload %s: %w", w.Name, err)
	}
	return result, nil
}

func (d *Driver) prepare(w Workload) (*phase, error) {
	if err := w.Validate(); err != nil {
		return nil, err
	}
	records := max(d.Records, w.Records)
	if w.Load {
		records, w.Mix, w.Operations = 0, Mix{Insert: 1}, w.Records
	}
	if records == 0 && w.Mix != (Mix{Insert: w.Mix[Insert]}) {
		return nil, errors.New("the store has no records: load it first, or set recordcount")
	}
	if d.values == nil || !reflect.DeepEqual(d.data, w.Data) {
		values, err := w.Data.open()
		if err != nil {
			return nil, err
		}
		d.data, d.values = w.Data, values
	}

	w.Seed = cmp.Or(w.Seed, uint64(rand.Uint32())+1)
	p := &phase{
		Workload: w,
		store:    d.Store,
		values:   d.values,
		// Phases that share a seed must not replay each other's keys from the cache.
		stream:  xxhash.Sum64(fmt.Append(nil, w.Seed, w.Name, w.Mix)),
		inserts: newInsertions(records, w.Threads),
		lastKey: sync.OnceValue(func() (k key) {
			var last uint64
			for record := range records {
				last = max(last, position(record, w.OrderedKeys))
			}
			k.set(last)
			return k
		}),
	}
	for thread := range w.Threads {
		p.workers = append(p.workers, newWorker(p, thread, records))
	}
	return p, nil
}

func (p *phase) run(ctx context.Context) error {
	defer func() { p.elapsed = p.now() }()
	group, running := errgroup.WithContext(ctx)
	for _, w := range p.workers {
		group.Go(func() error { return w.run(ctx, running) })
	}
	if err := group.Wait(); err != nil || !p.Load {
		return err
	}
	if err := p.store.Sync(ctx); err != nil {
		return fmt.Errorf("final sync: %w", err)
	}
	return nil
}

// now is the time since the phase began.
func (p *phase) now() time.Duration { return time.Since(p.start) }

// expired reports whether t is past the time limit.
func (p *phase) expired(t time.Duration) bool { return p.Duration > 0 && t >= p.Duration }

func (p *phase) progress() Progress {
	now := Progress{Elapsed: p.now()}
	for _, w := range p.workers {
		now.Operations += w.finished.Load()
	}
	if p.Operations > 0 {
		now.Fraction = float64(now.Operations) / float64(p.Operations)
	}
	if p.Duration > 0 {
		now.Fraction = max(now.Fraction, min(float64(now.Elapsed)/float64(p.Duration), 1))
	}
	return now
}
