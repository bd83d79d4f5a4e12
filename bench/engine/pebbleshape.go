package engine

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/sluice/sluice/bench/shape"
	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ycsb"
)

var _ shape.Store = pebbleStore{}

// prefixComparer orders keys as the default does, and has Pebble filter by their first bytes.
func prefixComparer(prefixBytes int) *pebble.Comparer {
	c := *pebble.DefaultComparer
	c.Name = "bench.prefix"
	c.Split = func(key []byte) int { return min(len(key), prefixBytes) }
	return &c
}

// First uses the filters of the last level too, which Pebble leaves out unless it is asked.
func (s pebbleStore) First(_ context.Context, prefix []byte, yield func(key, value []byte) bool) error {
	it, err := s.db.NewIter(&pebble.IterOptions{UseL6Filters: true})
	if err != nil {
		return err
	}
	return visit(it, it.SeekPrefixGE(prefix), it.Next, 1, yield)
}

// getFiltered is a Get for which an absent key costs no read. With no Split, a key is its own prefix.
func (s pebbleStore) getFiltered(ctx context.Context, key, buf []byte) ([]byte, error) {
	missing := ycsb.ErrNotFound
	err := s.First(ctx, key, func(_, value []byte) bool {
		buf, missing = append(buf, value...), nil
		return true
	})
	if err != nil {
		return nil, err
	}
	return buf, missing
}

func (s pebbleStore) Last(_ context.Context, prefix []byte, limit int, yield func(key, value []byte) bool) error {
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: prefix, UpperBound: db.Prefix(prefix).End})
	if err != nil {
		return err
	}
	return visit(it, it.Last(), it.Prev, limit, yield)
}

func (s pebbleStore) NewBatch() shape.Batch { return &pebbleBatch{batch: s.db.NewBatch()} }

type pebbleBatch struct {
	batch *pebble.Batch
	err   error
}

func (b *pebbleBatch) keep(err error) { b.err = errors.Join(b.err, err) }

func (b *pebbleBatch) Put(key, value []byte, _ time.Time) { b.keep(b.batch.Set(key, value, nil)) }

func (b *pebbleBatch) Delete(key []byte) { b.keep(b.batch.Delete(key, nil)) }

func (b *pebbleBatch) Add(key []byte, delta int64) {
	b.keep(b.batch.Merge(key, appendCounter(make([]byte, 0, shape.CounterBytes), delta), nil))
}

func (b *pebbleBatch) Commit(_ context.Context, durable bool) error {
	defer b.batch.Reset()
	if b.err != nil {
		return b.err
	}
	return b.batch.Commit(&pebble.WriteOptions{Sync: durable})
}

func appendCounter(dst []byte, n int64) []byte {
	return binary.LittleEndian.AppendUint64(dst, uint64(n))
}

// counterMerger sums the counters of a key's values. Only the oldest can have text after its counter.
var counterMerger = &pebble.Merger{
	Name: "bench.counter",
	Merge: func(_, value []byte) (pebble.ValueMerger, error) {
		sum := &counterSum{value: make([]byte, shape.CounterBytes)}
		return sum, sum.MergeNewer(value)
	},
}

type counterSum struct{ value []byte }

func (s *counterSum) MergeNewer(value []byte) error {
	if len(value) < shape.CounterBytes {
		return errors.New("added to a value that is shorter than a counter")
	}
	binary.LittleEndian.PutUint64(s.value, binary.LittleEndian.Uint64(s.value)+binary.LittleEndian.Uint64(value))
	s.value = append(s.value, value[shape.CounterBytes:]...)
	return nil
}

func (s *counterSum) MergeOlder(value []byte) error { return s.MergeNewer(value) }

func (s *counterSum) Finish(bool) ([]byte, io.Closer, error) { return s.value, nil, nil }
