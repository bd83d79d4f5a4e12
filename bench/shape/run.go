package shape

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/ycsb"
	"github.com/sluice/sluice/ycsb/dataset"
)

const (
	// MinItems leaves every shape some items in each of its groups.
	MinItems = 1000
	// MaxItems is the most that scatter can order.
	MaxItems = 1 << 31

	// fillBatchBytes makes the cost of a commit small beside that of its records.
	fillBatchBytes = 256 << 10
	// lateEvery-th items are written after the others, in random order.
	lateEvery = 10
	// yieldEvery is how many requests a client makes before it lets others run, for the reason that ycsb does.
	yieldEvery = 64
)

// A Run is one shape on one store.
type Run struct {
	shape    Shape
	items    int64
	program  program
	store    Store
	text     *dataset.Set
	requests atomic.Int64 // begun so far
}

// NewRun prepares to drive an empty store.
func NewRun(s Shape, items int64, store Store) (*Run, error) {
	if items < MinItems || items > MaxItems {
		return nil, fmt.Errorf("%s with %d records: want %d to %d", s.Name, items, MinItems, MaxItems)
	}
	text, err := dataset.Generate(s.dataset, dataset.Fixed(maxValueBytes))
	if err != nil {
		return nil, err
	}
	return &Run{shape: s, items: items, program: s.program(items), store: store, text: text}, nil
}

// Fill writes nine tenths of the items in order, which is quick in every engine. The
// rest follow in random order, so that the store has overlapping runs, as one in use does.
func (r *Run) Fill(ctx context.Context) error {
	c := r.newClient(ctx)
	late := r.items / lateEvery
	fill := func(item int64) error {
		if r.program.fill(c, item); c.batchBytes < fillBatchBytes {
			return nil
		}
		return c.commit()
	}
	for item := range r.items {
		if item%lateEvery == lateEvery-1 {
			continue
		}
		if err := fill(item); err != nil {
			return err
		}
	}
	for i := range late {
		if err := fill(scatter(i, late)*lateEvery + lateEvery - 1); err != nil {
			return err
		}
	}
	if err := c.commit(); err != nil {
		return err
	}
	return r.store.Sync(ctx)
}

// Mix makes the shape's requests from several clients for a time. It stops at the first error or wrong answer.
func (r *Run) Mix(ctx context.Context, clients int, length time.Duration) (ycsb.Result, error) {
	var timings []*ycsb.Timings
	group, running := errgroup.WithContext(ctx)
	start := time.Now()
	for range clients {
		c := r.newClient(ctx)
		timings = append(timings, &c.timings)
		group.Go(func() error { return r.drive(running, c, start.Add(length)) })
	}
	if err := group.Wait(); err != nil {
		return ycsb.Result{}, fmt.Errorf("%s: %w", r.shape.Name, err)
	}
	result := ycsb.NewResult(r.shape.Name, time.Since(start), timings)
	result.Records = r.items
	return result, nil
}

func (r *Run) drive(running context.Context, c *client, end time.Time) error {
	for n := 1; running.Err() == nil; n++ {
		if n%yieldEvery == 0 {
			runtime.Gosched()
		}
		c.begin(r.requests.Add(1))
		start := time.Now()
		kind, err := r.program.step(c)
		if err != nil {
			return fmt.Errorf("%v of %q: %w", kind, c.key, err)
		}
		now := time.Now()
		c.timings.Record(kind, now.Sub(start))
		if now.After(end) {
			return nil
		}
	}
	return running.Err()
}
