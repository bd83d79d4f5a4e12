package ycsb

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"testing"
	"time"
)

// mapStore is a correct Store that records what it was asked.
type mapStore struct {
	delay func(key []byte) time.Duration // before each call, if set

	mu                   sync.Mutex
	values               map[string][]byte
	sorted               []string
	reads                map[string]int
	puts, durable, syncs int
}

func newMapStore() *mapStore {
	return &mapStore{values: map[string][]byte{}, reads: map[string]int{}}
}

func (s *mapStore) enter(key []byte) (leave func()) {
	if s.delay != nil {
		time.Sleep(s.delay(key))
	}
	s.mu.Lock()
	return s.mu.Unlock
}

func (s *mapStore) Get(_ context.Context, key, buf []byte) ([]byte, error) {
	defer s.enter(key)()
	s.reads[string(key)]++
	value, ok := s.values[string(key)]
	if !ok {
		return nil, ErrNotFound
	}
	return append(buf, value...), nil
}

func (s *mapStore) Put(_ context.Context, key, value []byte, durable bool) error {
	defer s.enter(key)()
	if at, found := slices.BinarySearch(s.sorted, string(key)); !found {
		s.sorted = slices.Insert(s.sorted, at, string(key))
	}
	s.values[string(key)] = bytes.Clone(value)
	s.puts++
	if durable {
		s.durable++
	}
	return nil
}

func (s *mapStore) Scan(_ context.Context, start []byte, limit int, yield func(key, value []byte) bool) error {
	defer s.enter(start)()
	at, _ := slices.BinarySearch(s.sorted, string(start))
	for _, key := range s.sorted[at:min(at+limit, len(s.sorted))] {
		if !yield([]byte(key), s.values[key]) {
			break
		}
	}
	return nil
}

func (s *mapStore) Sync(context.Context) error {
	defer s.enter(nil)()
	s.syncs++
	return nil
}

// workload configures a seeded workload with small values.
func workload(t testing.TB, name string, pairs ...string) Workload {
	t.Helper()
	w, err := Configure(name, nil, append([]string{"seed=1", "fieldlength=32"}, pairs...))
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func run(t testing.TB, d *Driver, name string, pairs ...string) Result {
	t.Helper()
	r, err := d.Run(t.Context(), workload(t, name, pairs...))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// loaded returns a driver whose store holds 1,000 records.
func loaded(t testing.TB, pairs ...string) (*Driver, *mapStore) {
	t.Helper()
	store := newMapStore()
	d := &Driver{Store: store}
	run(t, d, "load", append(pairs, "recordcount=1000")...)
	return d, store
}
