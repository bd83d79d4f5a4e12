package db_test

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/tests/scenario/rig"
	"github.com/sluice/sluice/vfs/memfs"
)

// throughEachReader runs test on a new store for each kind of reader, with half the keys in tables that are not cached.
func throughEachReader(t *testing.T, keys int, test func(*rig.Store, db.Reader)) {
	for name, run := range map[string]func(*rig.Store){
		"store": func(s *rig.Store) { test(s, s.DB) },
		"snapshot": func(s *rig.Store) {
			snapshot, err := s.Snapshot()
			s.Must(err)
			test(s, snapshot)
			s.Must(snapshot.Close())
		},
		"transaction": func(s *rig.Store) {
			_ = s.Update(s.Ctx, func(txn *db.Txn) error { test(s, txn); return errAbandoned })
		},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, db.Options{MemoryBytes: 16 * rig.MiB}, func(s *rig.Store) {
				s.Fill(keys/2, keys, 500)
				s.Reopen()
				s.Fill(0, keys/2, 500)
				run(s)
			})
		})
	}
}

func newIterator(s *rig.Store, r db.Reader) *db.Iterator {
	s.T.Helper()
	it, err := r.NewIterator(s.Ctx, db.Range{})
	s.Must(err)
	return it
}

func TestHalfAScanNeverPassesForAWholeOne(t *testing.T) {
	const keys = 1000
	for name, stop := range map[string]struct {
		interrupt func(s *rig.Store, cancel func())
		want      error
	}{
		"store closed": {func(s *rig.Store, _ func()) { s.Must(s.Close()) }, db.ErrClosed},
		"cancelled":    {func(_ *rig.Store, cancel func()) { cancel() }, context.Canceled},
		"tables damaged": {func(s *rig.Store, _ func()) {
			for path := range s.Files(s.Dir, ".sst") {
				s.Rewrite(path, func(data []byte) []byte { return make([]byte, len(data)) })
			}
		}, db.ErrCorrupt},
	} {
		t.Run(name+"/iterator", func(t *testing.T) {
			throughEachReader(t, keys, func(s *rig.Store, r db.Reader) {
				ctx, cancel := context.WithCancel(s.Ctx)
				defer cancel()
				it, err := r.NewIterator(ctx, db.Range{})
				s.Must(err)
				if stop.want != db.ErrCorrupt { // a first move would open the tables
					it.Next()
				}
				stop.interrupt(s, cancel)
				for it.Next() {
				}
				s.Is(it.Err(), stop.want)
				s.Is(it.Close(), stop.want)
				s.Is(it.Close(), stop.want)
			})
		})
		t.Run(name+"/scan", func(t *testing.T) {
			throughEachReader(t, keys, func(s *rig.Store, r db.Reader) {
				ctx, cancel := context.WithCancel(s.Ctx)
				defer cancel()
				interrupted := stop.want == db.ErrCorrupt
				if interrupted {
					stop.interrupt(s, cancel)
				}
				s.Is(r.Scan(ctx, db.Range{}, func(_, _ []byte) bool {
					if !interrupted {
						stop.interrupt(s, cancel)
						interrupted = true
					}
					return true
				}), stop.want)
			})
		})
	}
}

func TestCloseReportsOnlyIterationsThatWereCutShort(t *testing.T) {
	throughEachReader(t, 10, func(s *rig.Store, r db.Reader) {
		unmoved, onLast, finished, restarted, left := newIterator(s, r), newIterator(s, r), newIterator(s, r), newIterator(s, r), newIterator(s, r)
		onLast.Last()
		for finished.Next() && restarted.Next() {
		}
		restarted.Next()
		left.Next()
		s.Must(errors.Join(left.Close(), s.Close()))
		s.Expect(onLast.Value() == nil && !finished.Valid() && !restarted.First() && !left.Next(), "an iterator outlives its store")
		for _, it := range []*db.Iterator{unmoved, onLast, restarted} {
			s.Is(it.Close(), db.ErrClosed)
		}
		s.Must(errors.Join(finished.Close(), left.Close()))
	})
}

func TestIteratorThatOutlivesItsTransactionSaysSo(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		s.Fill(0, 10, 10)
		var it *db.Iterator
		s.Must(s.Update(s.Ctx, func(txn *db.Txn) error {
			it = newIterator(s, txn)
			it.Next()
			return nil
		}))
		s.Expect(!it.Next(), "the iterator went on")
		s.Is(it.Close(), db.ErrClosed)
	})
}

func TestNewIteratorRefusesWhatOnlyScanHonours(t *testing.T) {
	throughEachReader(t, 10, func(s *rig.Store, r db.Reader) {
		for field, span := range map[string]db.Range{"Reverse": {Reverse: true}, "Limit": {Limit: 3}} {
			_, err := r.NewIterator(s.Ctx, span)
			s.Is(err, errors.ErrUnsupported, field)
		}
	})
}

func TestIngestRefusesToReplaceWithALimit(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		s.Fill(0, 10, 10)
		err := s.Ingest(s.Ctx, db.IngestOptions{Replace: &db.Range{Limit: 3}}, func(*db.Ingester) error { return nil })
		s.Is(err, errors.ErrUnsupported, "Limit")
		s.Verify()
	})
}

// fillInRuns leaves every run with a part of the keys, all cached.
func fillInRuns(s *rig.Store, runs, keys, valueBytes int) {
	for run := range runs {
		s.Must(s.Ingest(s.Ctx, db.IngestOptions{}, func(in *db.Ingester) error {
			for n := run; n < keys; n += runs {
				s.Must(in.Put(rig.Key(n), rig.Value(uint64(n), valueBytes)))
			}
			return nil
		}))
	}
	s.Opts.ReadOnly = true // so that the runs stay apart
	s.Reopen()
	s.Count(db.Range{})
}

// followPattern makes the moves of a pattern, such as "NNP", over and over. It checks where each one lands.
func followPattern(s *rig.Store, it *db.Iterator, from int, pattern string, moves int) {
	at := from
	it.SeekGE(rig.Key(at))
	for move := range moves {
		if pattern[move%len(pattern)] == 'N' {
			it.Next()
			at++
		} else {
			it.Prev()
			at--
		}
		if !bytes.Equal(it.Key(), rig.Key(at)) {
			s.T.Fatalf("%s: move %d gave %s, want %s: %v", pattern, move, it.Key(), rig.Key(at), it.Err())
		}
	}
}

func TestTurnVisitsNoMoreBlocksThanAStep(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		const runs, keys, moves = 12, 6000, 2400
		fillInRuns(s, runs, keys, rig.KiB)
		blocksVisited := func(pattern string) int64 {
			before, it := s.Stats().Reads, newIterator(s, s.DB)
			followPattern(s, it, keys/2, pattern, moves)
			s.Must(it.Close())
			after := s.Stats().Reads
			return after.BlockHits + after.BlockMiss - before.BlockHits - before.BlockMiss
		}
		straight := blocksVisited("N")
		for _, pattern := range []string{"NP", "NNP", "PPN", "NNNNNPPPP", "NPPNNNPPPPNNNNN", strings.Repeat("N", 60) + strings.Repeat("P", 50)} {
			turning := blocksVisited(pattern)
			s.Expect(turning <= straight+3*runs, "%s visits %d blocks, and going straight %d", pattern, turning, straight)
		}
	})
}

func TestTurnAfterASeekDecodesFewBlocksAgain(t *testing.T) {
	rig.Run(t, db.Options{}, func(s *rig.Store) {
		const runs, keys = 8, 20_000
		fillInRuns(s, runs, keys, 50)
		blocksVisited := func(pattern string) int64 {
			before, it := s.Stats().Reads.BlockHits, newIterator(s, s.DB)
			for n := 1; n <= 100; n++ {
				followPattern(s, it, n*7919%keys, pattern, 1)
			}
			s.Must(it.Close())
			return s.Stats().Reads.BlockHits - before
		}
		onward, back := blocksVisited("N"), blocksVisited("P")
		s.Expect(back <= onward*11/10, "seeks visit %d blocks with a Next after each, and %d with a Prev", onward, back)
	})
}

// TestLongWalksAgainstAList turns at every distance from the last turn and from the ends, among values of every size.
func TestLongWalksAgainstAList(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: 16 * rig.MiB}, func(s *rig.Store) {
		random := rand.New(rand.NewPCG(3, 3))
		s.Set(nil, []byte("the empty key"))
		for n := range 1500 {
			size := []int{0, 20, 20, 300, 3000}[random.IntN(5)]
			if n%200 == 0 {
				size = 200 * rig.KiB
			}
			var b db.Batch
			b.Put(rig.Key(random.IntN(900)), s.NewValue(size))
			b.Delete(rig.Key(random.IntN(3000)))
			s.Must(s.Write(s.NoSync(), &b))
			if n%400 == 0 {
				s.Flush()
			}
		}
		want := maps.Clone(s.Want)
		keys, it := slices.Sorted(maps.Keys(want)), newIterator(s, s.DB)
		at := -1
		for leg := range 600 {
			if leg == 300 { // the iterator's memtable goes
				s.Fill(0, 900, 10)
				s.CompactAll()
			}
			for range 1 + random.IntN(1<<random.IntN(11)) {
				if leg%2 == 0 {
					it.Next()
					at = min(at+1, len(keys))
				} else {
					it.Prev()
					at = max(at-1, -1)
				}
				valid := at >= 0 && at < len(keys)
				if it.Valid() != valid || valid && (string(it.Key()) != keys[at] || !bytes.Equal(it.Value(), want[keys[at]])) {
					t.Fatalf("leg %d: on %q, want number %d of %d: %v", leg, it.Key(), at, len(keys), it.Err())
				}
			}
		}
		s.Must(it.Close())
	})
}

func BenchmarkIteratorMove(b *testing.B) {
	const runs, keys = 8, 100_000
	ctx := b.Context()
	opts := db.Options{Create: true, FS: memfs.New(), Budget: ratelimit.Unlimited}
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	d, err := db.Open(ctx, "/store", opts)
	check(err)
	for run := range runs {
		check(d.Ingest(ctx, db.IngestOptions{}, func(in *db.Ingester) error {
			for n := run; n < keys; n += runs {
				check(in.Put(rig.Key(n), rig.Value(uint64(n), 100)))
			}
			return nil
		}))
	}
	check(d.Close())
	opts.Create, opts.ReadOnly = false, true // so that the runs stay apart
	d, err = db.Open(ctx, "/store", opts)
	check(err)
	defer func() { check(d.Close()) }()
	random := make([]byte, 4096)
	for i := range random {
		random[i] = "NP"[rand.IntN(2)]
	}
	for _, c := range []struct{ name, pattern string }{
		{"forward", "N"}, {"backward", "P"}, {"alternating", "NP"}, {"two-forward-one-back", "NNP"}, {"random", string(random)},
	} {
		b.Run(c.name, func(b *testing.B) {
			it, err := d.NewIterator(ctx, db.Range{})
			check(err)
			moves := [2]func() bool{it.Next, it.Prev}
			for n := 0; b.Loop(); n++ {
				if !moves[strings.IndexByte("NP", c.pattern[n%len(c.pattern)])]() {
					it.SeekGE(rig.Key(keys / 2))
				}
				it.Value()
			}
			check(it.Close())
		})
	}
}
