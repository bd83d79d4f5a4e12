package db_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs/memfs"
)

var modelSeeds = flag.Uint64("model.seeds", 12, "how many random histories TestAgainstMap runs")

// TestAgainstMap applies one random history of every call to a store and to a map.
func TestAgainstMap(t *testing.T) {
	if testing.Short() {
		*modelSeeds = 2
	}
	for seed := range *modelSeeds {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				m := &model{t: t, ctx: t.Context(), rand: rand.New(rand.NewPCG(seed, 0)), fs: memfs.New(), want: contents{}}
				m.keySpace = 30 << m.rand.IntN(8)
				m.open()
				defer func() { m.must(m.db.Close()) }()
				for range 2500 {
					m.step()
				}
				m.checkAll(m.db, m.want, time.Now())
			})
		})
	}
}

type record struct {
	value    []byte
	deadline time.Time
}

type contents map[string]record

func (c contents) get(key string, now time.Time) (record, bool) {
	r, ok := c[key]
	return r, ok && (r.deadline.IsZero() || r.deadline.After(now))
}

func (c contents) keys(r db.Range, now time.Time) (keys []string) {
	for key := range c {
		if _, ok := c.get(key, now); ok && within(key, r.Start, r.End) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func (c contents) deleteRange(start, end []byte) {
	maps.DeleteFunc(c, func(key string, _ record) bool { return within(key, start, end) })
}

func (c contents) apply(b *db.Batch) {
	for op := range b.All() {
		switch op.Kind {
		case db.OpPut:
			c[string(op.Key)] = record{bytes.Clone(op.Value), op.Deadline}
		case db.OpDelete:
			delete(c, string(op.Key))
		case db.OpDeleteRange:
			c.deleteRange(op.Key, op.End)
		case db.OpAdd:
			c.add(op.Key, op.Delta, time.Now())
		}
	}
}

func within(key string, start, end []byte) bool {
	return key >= string(start) && (len(end) == 0 || key < string(end))
}

type frozen struct {
	*db.Snapshot
	want contents
	at   time.Time
}

type model struct {
	t          *testing.T
	ctx        context.Context
	rand       *rand.Rand
	fs         *memfs.FS
	keySpace   int
	copies     int
	db         *db.DB
	want       contents
	snapshots  []frozen
	lastAppend string // the highest key that one has made
}

func (m *model) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *model) options() db.Options {
	return db.Options{
		FS: m.fs, Budget: ratelimit.Unlimited, Logger: slog.New(slog.DiscardHandler),
		MemoryBytes: 1 << (20 + m.rand.IntN(3)), Compression: db.Compression(m.rand.IntN(3)), MaxOpenFiles: 1 << m.rand.IntN(8),
		Prefixes: []db.Prefixes{{}, {}, {Lengths: []int{5}}, {Lengths: []int{4, 6}}, {EndBytes: "17\xff"}}[m.rand.IntN(5)],
	}
}

func (m *model) open() {
	opts := m.options()
	opts.Create = true
	var err error
	m.db, err = db.Open(m.ctx, "/store", opts)
	m.must(err)
	m.snapshots = nil
}

func (m *model) key() []byte { return m.keyAt(m.rand.IntN(m.keySpace)) }

func (m *model) keyAt(n int) []byte {
	if n == 0 {
		return nil
	}
	key := fmt.Appendf(nil, "k%05d", n)
	if n%11 == 0 {
		key = append(key, bytes.Repeat([]byte{0xff}, n%300)...)
	}
	return key
}

func (m *model) span(width int) db.Range {
	n := m.rand.IntN(m.keySpace)
	if key := m.keyAt(n); n > 0 && m.rand.IntN(3) == 0 {
		return db.Prefix(key[:min(len(key), 5+m.rand.IntN(4))])
	}
	return db.Range{Start: m.keyAt(n), End: m.keyAt(max(0, n+m.rand.IntN(width)-2))}
}

func (m *model) value() []byte {
	size := []int{1, 30, 30, 300, 300, 1500, 1500, 1500, 12_000}[m.rand.IntN(9)]
	if m.rand.IntN(300) == 0 {
		size = 200_000
	}
	value, letters := make([]byte, m.rand.IntN(size)), []uint64{4, 20, 20, 256}[m.rand.IntN(4)]
	for i, bits := 0, uint64(0); i < len(value); i, bits = i+1, bits>>8 {
		if i%8 == 0 {
			bits = m.rand.Uint64()
		}
		value[i] = byte(bits & 0xff % letters)
	}
	return value
}

func (m *model) writer() db.Writer {
	if m.rand.IntN(4) == 0 {
		return m.db
	}
	return m.db.NoSync()
}

func (m *model) step() {
	switch n := m.rand.IntN(1000); {
	case n < 330:
		key, value := m.key(), m.value()
		m.must(m.writer().Put(m.ctx, key, value))
		m.want[string(key)] = record{value: value}
	case n < 400:
		key := m.key()
		m.must(m.writer().Delete(m.ctx, key))
		delete(m.want, string(key))
	case n < 410:
		r := m.span(m.keySpace / 4)
		m.must(m.writer().DeleteRange(m.ctx, r.Start, r.End))
		m.want.deleteRange(r.Start, r.End)
	case n < 500:
		m.batch()
	case n < 530:
		m.transaction()
	case n < 538:
		m.ingest()
	case n < 790:
		m.read(m.db, m.want, time.Now())
	case n < 920:
		if len(m.snapshots) > 0 {
			s := m.snapshots[m.rand.IntN(len(m.snapshots))]
			m.read(s, s.want, s.at)
		}
	case n < 935:
		s, err := m.db.Snapshot()
		m.must(err)
		m.snapshots = append(m.snapshots, frozen{s, maps.Clone(m.want), time.Now()})
	case n < 955:
		if len(m.snapshots) > 0 {
			i := m.rand.IntN(len(m.snapshots))
			m.must(m.snapshots[i].Close())
			m.snapshots = slices.Delete(m.snapshots, i, i+1)
		}
	case n < 988:
		time.Sleep(time.Duration(m.rand.IntN(3000)) * time.Millisecond)
	case n < 992:
		r := m.span(m.keySpace)
		m.must(m.db.Compact(m.ctx, r.Start, r.End))
	case n < 994:
		m.checkpoint()
	case n < 997:
		m.must(m.db.Close())
		m.open()
	default:
		m.must(m.db.Sync(m.ctx))
		m.fs = m.fs.AfterPowerCut(m.rand.Uint64())
		_ = m.db.Close() // its disk is gone
		m.open()
		m.checkAll(m.db, m.want, time.Now())
	}
}

func (m *model) batch() {
	var b db.Batch
	for range m.rand.IntN([]int{5, 20, 20, 300}[m.rand.IntN(4)]) {
		switch n := m.rand.IntN(100); {
		case n < 15:
			b.Add(m.counterKey(), m.rand.Int64())
		case n < 70:
			b.Put(m.key(), m.value())
		case n < 85:
			b.PutTTL(m.key(), m.value(), time.Duration(m.rand.IntN(20_000))*time.Millisecond)
		case n < 99:
			b.Delete(m.key())
		default:
			r := m.span(10)
			b.DeleteRange(r.Start, r.End)
		}
	}
	m.must(m.writer().Apply(m.ctx, &b))
	m.want.apply(&b)
}

func (m *model) ingest() {
	opts := db.IngestOptions{Unsorted: m.rand.IntN(2) == 0}
	if r := m.span(m.keySpace / 2); m.rand.IntN(2) == 0 {
		opts.Replace = &r
		m.want.deleteRange(r.Start, r.End)
	}
	var keys []string
	for range m.rand.IntN(600) {
		keys = append(keys, string(m.key()))
	}
	if !opts.Unsorted {
		slices.Sort(keys)
		keys = slices.Compact(keys)
	}
	m.must(m.db.Ingest(m.ctx, opts, func(in *db.Ingester) error {
		for _, key := range keys {
			m.want[key] = record{value: m.value()}
			m.must(in.Put([]byte(key), m.want[key].value))
		}
		return nil
	}))
}

func (m *model) checkpoint() {
	m.copies++
	dir, opts := fmt.Sprint("/copy", m.copies), m.options()
	m.must(m.db.Checkpoint(m.ctx, dir))
	opts.ReadOnly = true
	copied, err := db.Open(m.ctx, dir, opts)
	m.must(err)
	defer func() { m.must(copied.Close()) }()
	m.checkAll(copied, m.want, time.Now())
}

func (m *model) read(r db.Reader, want contents, now time.Time) {
	switch m.rand.IntN(6) {
	case 0, 1, 2:
		m.checkKey(r, want, now, m.key())
	case 3:
		keys := make([][]byte, m.rand.IntN(30))
		for i := range keys {
			keys[i] = m.key()
		}
		values, err := r.GetMany(m.ctx, keys)
		m.must(err)
		for i, key := range keys {
			if rec, ok := want.get(string(key), now); ok != (values[i] != nil) || ok && !bytes.Equal(values[i], rec.value) {
				m.t.Fatalf("GetMany: %q has %d bytes, want %d, present %v", key, len(values[i]), len(rec.value), ok)
			}
		}
	case 4:
		span := m.span(100)
		span.Reverse, span.KeysOnly, span.Limit = m.rand.IntN(2) == 0, m.rand.IntN(4) == 0, m.rand.IntN(3)*m.rand.IntN(30)
		m.checkScan(r, want, now, span)
	default:
		m.checkIterator(r, want, now)
	}
}

func (m *model) checkAll(r db.Reader, want contents, now time.Time) {
	m.checkScan(r, want, now, db.Range{})
	m.checkScan(r, want, now, db.Range{Reverse: true})
}

func (m *model) checkKey(r db.Reader, want contents, now time.Time, key []byte) {
	rec, ok := want.get(string(key), now)
	value, err := r.Get(m.ctx, key)
	if ok && (err != nil || value == nil || !bytes.Equal(value, rec.value)) || !ok && !errors.Is(err, db.ErrNotFound) {
		m.t.Fatalf("Get(%q) = %d bytes, %v; want %d bytes, present %v", key, len(value), err, len(rec.value), ok)
	}
	if has, err := r.Has(m.ctx, key); has != ok || err != nil {
		m.t.Fatalf("Has(%q) = %v, %v", key, has, err)
	}
	if deadline, err := r.Deadline(m.ctx, key); ok && (err != nil || !deadline.Equal(rec.deadline)) {
		m.t.Fatalf("Deadline(%q) = %v, %v; want %v", key, deadline, err, rec.deadline)
	}
}

func (m *model) checkScan(r db.Reader, want contents, now time.Time, span db.Range) {
	keys := want.keys(span, now)
	if span.Reverse {
		slices.Reverse(keys)
	}
	if span.Limit > 0 {
		keys = keys[:min(len(keys), span.Limit)]
	}
	var got []string
	m.must(r.Scan(m.ctx, span, func(key, value []byte) bool {
		if got = append(got, string(key)); span.KeysOnly != (value == nil) || !span.KeysOnly && !bytes.Equal(value, want[string(key)].value) {
			m.t.Errorf("Scan: wrong value for %q", key)
		}
		return true
	}))
	if !slices.Equal(got, keys) {
		m.t.Fatalf("Scan(%+v):\n got %q\nwant %q", span, got, keys)
	}
}

func (m *model) checkIterator(r db.Reader, want contents, now time.Time) {
	span := m.span(m.keySpace)
	keys := want.keys(span, now)
	it, err := r.NewIterator(m.ctx, span)
	m.must(err)
	defer func() { m.must(it.Close()) }()
	at := -1
	for move := range 30 {
		var ok bool
		target := m.key()
		found, _ := slices.BinarySearch(keys, string(target))
		switch n := m.rand.IntN(12); {
		case n == 0:
			ok, at = it.First(), 0
		case n == 1:
			ok, at = it.Last(), len(keys)-1
		case n == 2:
			ok, at = it.SeekGE(target), found
		case n == 3:
			ok, at = it.SeekLT(target), found-1
		case n < 8 || move == 0:
			ok, at = it.Next(), min(at+1, len(keys))
		default:
			ok, at = it.Prev(), max(at-1, -1)
		}
		if valid := at >= 0 && at < len(keys); ok != valid || it.Valid() != valid ||
			valid && (string(it.Key()) != keys[at] || !bytes.Equal(it.Value(), want[keys[at]].value) || !it.Deadline().Equal(want[keys[at]].deadline)) {
			m.t.Fatalf("iterator is on %q (%v, %v), want number %d of %q", it.Key(), ok, it.Err(), at, keys)
		}
	}
}
