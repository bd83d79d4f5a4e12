package shape

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math"
	"testing"
	"time"

	"github.com/tidwall/btree"

	"github.com/sluice/sluice/ycsb"
)

// model is a Store for one client, and its Batch. Its reads pass each value through tamper.
type model struct {
	records btree.Map[string, []byte]
	tamper  func([]byte) []byte
}

func (m *model) Get(_ context.Context, key, _ []byte) ([]byte, error) {
	if value, ok := m.records.Get(string(key)); ok {
		return m.tamper(value), nil
	}
	return nil, ycsb.ErrNotFound
}

func (m *model) visit(prefix []byte, limit int, yield func(key, value []byte) bool) func(string, []byte) bool {
	return func(key string, value []byte) bool {
		limit--
		return bytes.HasPrefix([]byte(key), prefix) && yield([]byte(key), m.tamper(value)) && limit > 0
	}
}

func (m *model) Scan(_ context.Context, start []byte, limit int, yield func(key, value []byte) bool) error {
	m.records.Ascend(string(start), m.visit(nil, limit, yield))
	return nil
}

func (m *model) First(_ context.Context, prefix []byte, yield func(key, value []byte) bool) error {
	m.records.Ascend(string(prefix), m.visit(prefix, 1, yield))
	return nil
}

func (m *model) Last(_ context.Context, prefix []byte, limit int, yield func(key, value []byte) bool) error {
	m.records.Descend(string(prefix)+"\xff", m.visit(prefix, limit, yield))
	return nil
}

func (m *model) Add(key []byte, delta int64) {
	value, _ := m.records.Get(string(key))
	if value == nil {
		value = make([]byte, CounterBytes)
	}
	binary.LittleEndian.PutUint64(value, binary.LittleEndian.Uint64(value)+uint64(delta))
	m.records.Set(string(key), value)
}

func (m *model) Put(key, value []byte, _ time.Time) { m.records.Set(string(key), bytes.Clone(value)) }
func (m *model) Delete(key []byte)                  { m.records.Delete(string(key)) }
func (m *model) NewBatch() Batch                    { return m }
func (m *model) Commit(context.Context, bool) error { return nil }
func (m *model) Sync(context.Context) error         { return nil }

const testItems = 10_000

func filled(t *testing.T, s Shape) (*Run, *model) {
	t.Helper()
	m := &model{tamper: func(value []byte) []byte { return value }}
	r, err := NewRun(s, testItems, m)
	if err == nil {
		err = r.Fill(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return r, m
}

// steps makes requests until one fails, and counts them by kind.
func steps(t *testing.T, r *Run, count int64) (map[ycsb.Kind]int64, error) {
	kinds, c := map[ycsb.Kind]int64{}, r.newClient(t.Context())
	for request := range count {
		c.begin(request + 1)
		kind, err := r.program.step(c)
		if err != nil {
			return nil, err
		}
		kinds[kind]++
	}
	return kinds, nil
}

func TestStoresHaveTheSizeAskedFor(t *testing.T) {
	for _, s := range All {
		_, m := filled(t, s)
		var size int64
		m.records.Scan(func(key string, value []byte) bool { size += int64(len(key) + len(value)); return true })
		if got := s.Items(size); math.Abs(float64(got)/testItems-1) > 0.1 {
			t.Errorf("%s: %d items take %d bytes, which should hold %d", s.Name, testItems, size, got)
		}
	}
}

func TestMixesHaveTheirShareOfReads(t *testing.T) {
	const requests = 10_000
	readPercent := map[string]float64{"mixgraph": 86, "cache": 65, "counters": 37, "chain": 100, "versions": 90, "events": 10}
	for _, s := range All {
		r, _ := filled(t, s)
		kinds, err := steps(t, r, requests)
		reads := kinds[ycsb.Read] + kinds[ycsb.Scan]
		if err != nil || reads == requests || math.Abs(100*float64(reads)/requests-readPercent[s.Name]) > 2 {
			t.Errorf("%s: requests were %v, %v; want %v%% reads and some writes", s.Name, kinds, err, readPercent[s.Name])
		}
	}
}

func TestWrongAndLostValuesAreNoticed(t *testing.T) {
	for _, s := range All {
		r, m := filled(t, s)
		honest := m.tamper
		m.tamper = func(value []byte) []byte { return append(bytes.Clone(value[:len(value)-1]), ^value[len(value)-1]) }
		if _, err := steps(t, r, 200); !errors.Is(err, ycsb.ErrWrongData) {
			t.Errorf("%s with wrong values: %v", s.Name, err)
		}
		m.tamper = honest
		m.records.Clear()
		if _, err := steps(t, r, 200); !errors.Is(err, ycsb.ErrWrongData) && !errors.Is(err, ycsb.ErrNotFound) {
			t.Errorf("%s with no records: %v", s.Name, err)
		}
	}
}

func TestZipfFollowsItsExponent(t *testing.T) {
	const draws, ranks = 200_000, 100
	for _, exponent := range []float64{0.27, 1.3} {
		var counts [ranks]float64
		for i := range draws {
			counts[zipf(float64(i)/draws, exponent, ranks)]++
		}
		if got := math.Log10(counts[4] / counts[49]); math.Abs(got-exponent) > 0.02 {
			t.Errorf("exponent %v came out as %.2f", exponent, got)
		}
	}
}
