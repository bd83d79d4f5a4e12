package ycsb

import (
	"context"
	"errors"
	"maps"
	"math"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/sluice/sluice/ycsb/dataset"
)

func near(got, want, tolerance float64) bool { return math.Abs(got-want) <= tolerance*want }

func TestStandardPhasesShareAStore(t *testing.T) {
	d, store := loaded(t)
	records := int64(1000)
	for _, phase := range []struct {
		name string
		mix  Mix
	}{
		{"A", Mix{Read: 0.5, Update: 0.5}}, {"B", Mix{Read: 0.95, Update: 0.05}}, {"C", Mix{Read: 1}},
		{"F", Mix{Read: 0.5, ReadModifyWrite: 0.5}}, {"D", Mix{Read: 0.95, Insert: 0.05}}, {"E", Mix{Scan: 0.95, Insert: 0.05}},
	} {
		store.puts = 0
		r := run(t, d, phase.name, "operationcount=5000", "recordcount=1000")
		for kind, share := range phase.mix {
			if got := r.Kinds[Kind(kind)].Count; !near(float64(got), 5000*share, 0.2) {
				t.Errorf("%s: %d of %v, want about %v", phase.name, got, Kind(kind), 5000*share)
			}
		}
		writes := r.Kinds[Update].Count + r.Kinds[Insert].Count + r.Kinds[ReadModifyWrite].Count
		if r.Total.Count != 5000 || int64(store.puts) != writes {
			t.Errorf("%s: %d operations with %d writes; the store saw %d writes", phase.name, r.Total.Count, writes, store.puts)
		}
		records += r.Kinds[Insert].Count
		if r.Records != records || int64(len(store.values)) != records {
			t.Errorf("%s: driver has %d records, store %d, want %d", phase.name, r.Records, len(store.values), records)
		}
		if scans := r.Kinds[Scan].Count; !near(float64(r.Scanned), 49*float64(scans), 0.1) {
			t.Errorf("%s: %d scans returned %d records, want about 50 each", phase.name, scans, r.Scanned)
		}
	}
}

func TestRequestsNameOnlyRecordsThatExist(t *testing.T) {
	for _, distribution := range distributions {
		for _, records := range []string{"1", "2", "1000"} {
			synctest.Test(t, func(t *testing.T) {
				store := newMapStore() // uneven delays make inserts finish out of order
				store.delay = func(key []byte) time.Duration { return time.Duration(xxhash.Sum64(key) % 100) }
				d := &Driver{Store: store}
				run(t, d, "load", "recordcount="+records)
				r := run(t, d, "", "operationcount=2000", "readproportion=0.5", "updateproportion=0",
					"insertproportion=0.5", "requestdistribution="+string(distribution))
				var gets int64
				for _, n := range store.reads {
					gets += int64(n)
				}
				if gets == 0 || gets != r.Kinds[Read].Count {
					t.Errorf("%s: the store saw %d reads, the driver counted %d", distribution, gets, r.Kinds[Read].Count)
				}
			})
		}
	}
}

// faultyStore changes what a correct store answers.
type faultyStore struct {
	Store
	get  func(value []byte) ([]byte, error)
	scan func(start []byte, limit int, yield func(key, value []byte) bool) error
}

func (s faultyStore) Get(ctx context.Context, key, buf []byte) ([]byte, error) {
	value, _ := s.Store.Get(ctx, key, buf)
	return s.get(value)
}

func (s faultyStore) Scan(_ context.Context, start []byte, limit int, yield func(key, value []byte) bool) error {
	return s.scan(start, limit, yield)
}

func TestBadReadsFailTheRun(t *testing.T) {
	d, store := loaded(t)
	failure := errors.New("device on fire")
	for want, get := range map[error]func([]byte) ([]byte, error){
		failure:      func([]byte) ([]byte, error) { return nil, failure },
		ErrNotFound:  func([]byte) ([]byte, error) { return nil, ErrNotFound },
		ErrWrongData: func(v []byte) ([]byte, error) { v[20]++; return v, nil },
	} {
		d.Store = faultyStore{Store: store, get: get}
		r, err := d.Run(t.Context(), workload(t, "F", "operationcount=100"))
		if !errors.Is(err, want) || r.Total.Count != 0 || (r.NotFound > 0) != (want == ErrNotFound) {
			t.Errorf("got %v with %d successes and %d missing, want %v", err, r.Total.Count, r.NotFound, want)
		}
	}
}

func TestBadScansFailTheRun(t *testing.T) {
	d, store := loaded(t)
	type yield = func(key, value []byte) bool
	ctx := t.Context()
	for name, scan := range map[string]func([]byte, int, yield) error{
		"empty":      func([]byte, int, yield) error { return nil },
		"short":      func(s []byte, n int, y yield) error { return store.Scan(ctx, s, (n+1)/2, y) },
		"long":       func(s []byte, n int, y yield) error { return store.Scan(ctx, s, n+1, y) },
		"late start": func(s []byte, n int, y yield) error { return store.Scan(ctx, []byte(string(s)+"0"), n, y) },
		"repeats": func(s []byte, n int, y yield) error {
			return store.Scan(ctx, s, n/2+1, func(k, v []byte) bool { y(k, v); return y(k, v) })
		},
		"wrong value": func(s []byte, n int, y yield) error {
			return store.Scan(ctx, s, n, func(k, v []byte) bool { return y(k, v[1:]) })
		},
	} {
		d.Store = faultyStore{Store: store, scan: scan}
		if _, err := d.Run(ctx, workload(t, "E", "operationcount=100")); !errors.Is(err, ErrWrongData) && !errors.Is(err, ErrNotFound) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestSeedFixesTheRequests(t *testing.T) {
	reads := func(name string, pairs ...string) map[string]int {
		d, store := loaded(t)
		run(t, d, name, append(pairs, "operationcount=500", "readproportion=1", "updateproportion=0")...)
		return store.reads
	}
	first := reads("C", "threadcount=1")
	if !maps.Equal(first, reads("C", "threadcount=7")) {
		t.Error("one seed gave different requests")
	}
	if maps.Equal(first, reads("C", "seed=2")) || maps.Equal(first, reads("B")) {
		t.Error("another seed or workload replayed the same requests")
	}
	if maps.Equal(reads("C", "seed=0"), reads("C", "seed=0")) {
		t.Error("two unseeded runs made the same requests")
	}
}

func TestLoadIncludesItsSyncAndDurableWritesAreDurable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newMapStore()
		store.delay = func([]byte) time.Duration { return time.Second }
		d := &Driver{Store: store}
		r := run(t, d, "load", "recordcount=40")
		if r.Elapsed != 3*time.Second || store.syncs != 1 || store.durable != 0 {
			t.Errorf("took %v with %d syncs and %d durable writes, want 3s, 1 and 0", r.Elapsed, store.syncs, store.durable)
		}
		r = run(t, d, "A", "operationcount=40", "durable=true")
		if int64(store.durable) != r.Kinds[Update].Count || store.durable == 0 {
			t.Errorf("%d of %d updates were durable", store.durable, r.Kinds[Update].Count)
		}
	})
}

func TestTimeLimitAndProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, store := loaded(t)
		store.delay = func([]byte) time.Duration { return 100 * time.Millisecond }
		var seen []Progress
		d.Progress = func(p Progress) { seen = append(seen, p) }
		r := run(t, d, "C", "maxexecutiontime=2")
		if r.Elapsed != 2*time.Second || r.OpsPerSec != 200 {
			t.Errorf("took %v at %v a second, want 2s at 200", r.Elapsed, r.OpsPerSec)
		}
		if want := (Progress{400, 2 * time.Second, 1}); seen[0].Fraction != 0.1 || seen[len(seen)-1] != want {
			t.Errorf("progress went %v", seen)
		}
	})
}

func TestTargetCountsLatencyFromTheDueTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, store := loaded(t)
		var calls atomic.Int64
		store.delay = func([]byte) time.Duration {
			if calls.Add(1) == 100 {
				return 2 * time.Second
			}
			return 0
		}
		// One call stalls, and a fifth of all operations fall due meanwhile.
		r := run(t, d, "C", "maxexecutiontime=10", "target=100", "threadcount=1")
		if r.Total.Count != 1000 || r.Total.P50 != 0 || !near(r.Total.P90.Seconds(), 1, 0.03) {
			t.Errorf("got %+v, want 1000 operations, a P50 of 0 and a P90 of 1s", r.Total)
		}
	})
}

func TestCancelStopsTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, _ := loaded(t)
		ctx, cancel := context.WithTimeout(t.Context(), 2500*time.Millisecond)
		defer cancel()
		r, err := d.Run(ctx, workload(t, "C", "operationcount=100", "target=1"))
		if !errors.Is(err, context.DeadlineExceeded) || r.Total.Count != 3 {
			t.Errorf("got %v after %d operations, want a deadline error after 3", err, r.Total.Count)
		}
	})
}

// echoStore answers from the data set itself, at no cost beyond a copy.
type echoStore struct {
	Store
	values *dataset.Set
}

func (s echoStore) Get(_ context.Context, key, buf []byte) ([]byte, error) {
	return s.values.Append(buf, key, 0), nil
}
func (echoStore) Put(context.Context, []byte, []byte, bool) error { return nil }

func echoDriver(t testing.TB, w Workload) *Driver {
	values, err := w.Data.open()
	if err != nil {
		t.Fatal(err)
	}
	return &Driver{Store: echoStore{values: values}, Records: 2_000_000}
}

func TestOperationsDoNotAllocate(t *testing.T) {
	for _, name := range []string{"A", "D", "F"} {
		w := workload(t, name, "threadcount=1", "operationcount=20000")
		d := echoDriver(t, w)
		allocations := testing.AllocsPerRun(1, func() {
			if _, err := d.Run(t.Context(), w); err != nil {
				t.Error(err)
			}
		})
		if allocations > 200 {
			t.Errorf("%s: %v allocations in 20000 operations", name, allocations)
		}
	}
}

func BenchmarkDriver(b *testing.B) {
	for name, mix := range map[string]Mix{"insert": {Insert: 1}, "update": {Update: 1}, "read": {Read: 1}} {
		b.Run(name, func(b *testing.B) {
			w := workload(b, "A", "fieldlength=1024")
			w.Mix, w.Operations = mix, int64(b.N)
			if _, err := echoDriver(b, w).Run(b.Context(), w); err != nil {
				b.Fatal(err)
			}
		})
	}
}
