package engine

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/sluice/sluice/bench/shape"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/ycsb"
)

// eachEngine writes a batch at a time, and reopens after each so that they land in separate tables. Then it checks.
func eachEngine(t *testing.T, traits shape.Traits, batches []func(shape.Batch), check func(*testing.T, shape.Store)) {
	for _, e := range All {
		if e.WritesOnly {
			continue
		}
		t.Run(e.Name, func(t *testing.T) {
			config := Config{Dir: t.TempDir(), MemoryBytes: 32 << 20, Budget: ratelimit.Unlimited, Traits: traits}
			for i, write := range batches {
				store, err := e.Open(t.Context(), config)
				must(t, err)
				b := store.(shape.Store).NewBatch()
				write(b)
				must(t, b.Commit(t.Context(), true))
				if i == len(batches)-1 {
					check(t, store.(shape.Store))
				}
				must(t, store.Close())
			}
		})
	}
}

func TestEveryEngineAddsAlike(t *testing.T) {
	withText := func(n int64) []byte { return append(appendCounter(nil, n), "text"...) }
	addToAll := func(b shape.Batch) {
		for _, key := range []string{"new", "old", "reset", "gone"} {
			b.Add([]byte(key), 300)
			b.Add([]byte(key), -1)
		}
	}
	batches := []func(shape.Batch){
		func(b shape.Batch) { b.Put([]byte("old"), withText(5), time.Time{}) },
		addToAll,
		func(b shape.Batch) {
			addToAll(b)
			b.Put([]byte("reset"), withText(7), time.Time{})
			b.Delete([]byte("gone"))
		},
	}
	for _, traits := range []shape.Traits{{}, {OftenAbsent: true}} {
		eachEngine(t, traits, batches, func(t *testing.T, s shape.Store) {
			for key, want := range map[string][]byte{"new": appendCounter(nil, 598), "old": withText(603), "reset": withText(7)} {
				if got, err := s.Get(t.Context(), []byte(key), nil); err != nil || !slices.Equal(got, want) {
					t.Errorf("%s is %q, %v; want %q", key, got, err, want)
				}
			}
			for _, key := range []string{"gone", "ne"} {
				if got, err := s.Get(t.Context(), []byte(key), nil); !errors.Is(err, ycsb.ErrNotFound) {
					t.Errorf("%s is %q, %v", key, got, err)
				}
			}
		})
	}
}

func TestEveryEngineKeepsWithinAPrefix(t *testing.T) {
	put := func(keys ...string) func(shape.Batch) {
		return func(b shape.Batch) {
			for _, key := range keys {
				b.Put([]byte(key), []byte("value"), time.Time{})
			}
		}
	}
	batches := []func(shape.Batch){put("a@1", "b@1", "b@3", "d@1"), put("b@2", "bA")}
	eachEngine(t, shape.Traits{PrefixBytes: 2}, batches, func(t *testing.T, s shape.Store) {
		var got []string
		ctx, collect := context.Background(), func(key, _ []byte) bool { got = append(got, string(key)); return true }
		must(t, s.First(ctx, []byte("b@"), collect))
		must(t, s.First(ctx, []byte("c@"), collect))
		must(t, s.Last(ctx, []byte("b@"), 2, collect))
		must(t, s.Last(ctx, []byte("d@"), 2, collect))
		if want := []string{"b@1", "b@3", "b@2", "d@1"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
