package shape

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/sluice/sluice/ycsb"
	"github.com/sluice/sluice/ycsb/dataset"
)

const (
	maxValueBytes = 1024
	// lifetime is that of a value that expires. It outlasts any run.
	lifetime = 24 * time.Hour
)

// A client is one goroutine's means of making requests.
type client struct {
	ctx     context.Context
	store   Store
	text    *dataset.Set
	timings ycsb.Timings

	request int64 // the number of the present one, from 1
	source  rand.PCG
	random  *rand.Rand

	batch      Batch
	batchBytes int
	deadline   time.Time // for values that expire

	key              []byte // of the present request
	value, readSpace []byte
}

func (r *Run) newClient(ctx context.Context) *client {
	c := &client{
		ctx: ctx, store: r.store, text: r.text, batch: r.store.NewBatch(),
		deadline: time.Now().Add(lifetime), readSpace: make([]byte, 0, maxValueBytes),
	}
	c.random = rand.New(&c.source)
	return c
}

// begin makes the random choices that follow depend on the request's number alone.
func (c *client) begin(request int64) {
	c.request = request
	c.source.Seed(hash(request), uint64(request))
}

// valueOf returns the value of a size that belongs to key. It is valid until the next call.
func (c *client) valueOf(key []byte, size int) []byte {
	c.value = c.text.Append(c.value[:0], key, 0)
	return c.value[len(c.value)-size:] // not the start, which is the same for every key
}

func (c *client) check(key, value []byte, size int) error {
	if !bytes.Equal(value, c.valueOf(key, size)) {
		return fmt.Errorf("%w: the %d-byte value of %q was never written", ycsb.ErrWrongData, len(value), key)
	}
	return nil
}

// put adds c.key to the batch.
func (c *client) put(value []byte, deadline time.Time) {
	c.batch.Put(c.key, value, deadline)
	c.batchBytes += len(c.key) + len(value)
}

// commit does not sync.
func (c *client) commit() error {
	c.batchBytes = 0
	return c.batch.Commit(c.ctx, false)
}

func (c *client) get() ([]byte, error) { return c.store.Get(c.ctx, c.key, c.readSpace) }

// getChecked reads c.key, which must have its value of that size.
func (c *client) getChecked(size int) error {
	value, err := c.get()
	if err != nil {
		return err
	}
	return c.check(c.key, value, size)
}

// A scanCheck sees the records of one scan.
type scanCheck struct {
	check func(key, value []byte) error
	count int
	err   error
}

func (s *scanCheck) yield(key, value []byte) bool {
	s.count++
	s.err = s.check(key, value)
	return s.err == nil
}

// end returns the scan's own error, or else what was wrong with its records.
func (s *scanCheck) end(err error, wantCount int) error {
	if err = errors.Join(err, s.err); err == nil && s.count != wantCount {
		return fmt.Errorf("%w: %d records, where there are %d", ycsb.ErrWrongData, s.count, wantCount)
	}
	return err
}

func errWrongKey(key []byte) error {
	return fmt.Errorf("%w: the key %q is out of place", ycsb.ErrWrongData, key)
}
