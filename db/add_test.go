package db_test

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/vfs/memfs"
)

// add reads, adds and writes.
func (c contents) add(key []byte, delta int64, now time.Time) {
	old, ok := c.get(string(key), now)
	if !ok {
		old = record{}
	}
	value := make([]byte, max(len(old.value), 8))
	copy(value, old.value)
	binary.LittleEndian.PutUint64(value, binary.LittleEndian.Uint64(value)+uint64(delta))
	c[string(key)] = record{value, old.deadline}
}

// counterKey returns a key that will not expire while a write waits, which would leave two right answers.
func (m *model) counterKey() []byte {
	for {
		key := m.key()
		if left := time.Until(m.want[string(key)].deadline); left <= 0 || left > 100*time.Millisecond {
			return key
		}
	}
}

// TestCountersAgainstMap is TestAgainstMap with most writes being Adds, to few keys, many of which expire.
func TestCountersAgainstMap(t *testing.T) {
	for seed := range (*modelSeeds + 1) / 2 {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := &model{t: t, ctx: t.Context(), rand: rand.New(rand.NewPCG(seed, 1)), fs: memfs.New(), want: contents{}}
				m.keySpace = 10 << m.rand.IntN(5)
				m.open()
				defer func() { m.must(m.db.Close()) }()
				for range 1000 {
					m.counterStep()
				}
				m.checkAll(m.db, m.want, time.Now())
				m.checkRepaired()
			})
		})
	}
}

func (m *model) counterStep() {
	var b db.Batch
	switch n := m.rand.IntN(100); {
	case n < 30:
		key := m.counterKey()
		for range 1 + m.rand.IntN([]int{1, 1, 3, 200}[m.rand.IntN(4)]) {
			b.Add(key, int64(m.rand.Uint64()))
		}
	case n < 31: // it may go straight to tables
		for range m.rand.IntN(3000) {
			b.Add(m.counterKey(), m.rand.Int64N(9)-4)
			if r := m.span(6); m.rand.IntN(1000) == 0 {
				b.DeleteRange(r.Start, r.End)
			}
		}
	case n < 40:
		b.PutTTL(m.key(), m.value(), time.Duration(m.rand.IntN(4000))*time.Millisecond)
	case n < 41:
		r := m.span(6)
		b.DeleteRange(r.Start, r.End)
	case n < 46: // it flushes, and merges little or nothing
		m.must(m.db.Compact(m.ctx, []byte("z"), nil))
	case n < 54:
		time.Sleep(time.Duration(m.rand.IntN(500)) * time.Millisecond)
	case n < 56 && len(m.snapshots) < 4:
		s, err := m.db.Snapshot()
		m.must(err)
		m.snapshots = append(m.snapshots, frozen{s, maps.Clone(m.want), time.Now()})
	case n < 58 && len(m.snapshots) > 0:
		s := m.snapshots[0]
		m.checkAll(s, s.want, s.at)
		m.must(s.Close())
		m.snapshots = m.snapshots[1:]
	case n < 65:
		m.checkAll(m.db, m.want, time.Now())
	case n < 80:
		m.read(m.db, m.want, time.Now())
	default:
		m.step()
	}
	if b.Len() > 0 {
		m.must(m.writer().Apply(m.ctx, &b))
		m.want.apply(&b)
	}
}

// checkRepaired checks and repairs the store as a power cut leaves it, with Adds in its log.
func (m *model) checkRepaired() {
	for range 20 {
		key := m.counterKey()
		m.must(m.db.Add(m.ctx, key, 1))
		m.want.add(key, 1, time.Now())
	}
	opts := m.options()
	opts.FS = m.fs.AfterPowerCut(m.rand.Uint64())
	report, err := db.Check(m.ctx, "/store", opts)
	if err != nil || len(report.Problems) > 0 {
		m.t.Fatalf("Check = %+v, %v", report, err)
	}
	_, err = db.Repair(m.ctx, "/store", "/repaired", opts)
	m.must(err)
	repaired, err := db.Open(m.ctx, "/repaired", opts)
	m.must(err)
	defer func() { m.must(repaired.Close()) }()
	m.checkAll(repaired, m.want, time.Now())
}
