package watch

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/keys"
)

func TestSignalsReachTheWatchersThatAWriteTouches(t *testing.T) {
	type watched struct {
		span    keys.Span
		changed <-chan struct{}
		cancel  func()
	}
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			key := func() []byte {
				key := []byte("a long shared prefix/"[:21-random.IntN(40)/39*random.IntN(22)])
				for range random.IntN(4) {
					key = append(key, []string{"\x00", "a", "b", "eight bytes and more", "\xff"}[random.IntN(5)]...)
				}
				return key
			}
			var set Set
			var all []watched
			for range 400 {
				if random.IntN(2*int(seed)+5) >= len(all) {
					ctx, cancel := context.WithCancel(t.Context())
					w := watched{span: keys.Span{Start: key(), End: key()}, cancel: cancel}
					w.changed, _ = set.Add(ctx, w.span)
					all = append(all, w)
				} else {
					i := random.IntN(len(all))
					all[i].cancel()
					all = slices.Delete(all, i, i+1)
				}
				synctest.Wait()

				var b batch.Batch
				written := keys.Span{Start: key(), End: key()}
				if random.IntN(4) == 0 {
					b.Add(written.Start, keys.Payload{byte(keys.DeleteRange)}, written.End)
				} else {
					b.Add(written.Start, keys.Tombstone, nil)
					written.End = keys.After(written.Start)
				}
				set.Signal(&b)
				time.Sleep(2 * crowdDelay)
				for _, w := range all {
					if got, want := len(w.changed) > 0, !w.span.Intersect(written).Empty(); got != want {
						t.Fatalf("seed %d: a write to %q signalled %q: %v", seed, written, w.span, got)
					} else if got {
						<-w.changed
					}
				}
			}
			for _, w := range all {
				w.cancel()
			}
			synctest.Wait()
			if len(set.segments.list)+len(set.members) > 0 {
				t.Errorf("%d segments and %d watchers are left", len(set.segments.list), len(set.members))
			}
		})
	}
}

// BenchmarkSignal is what 1,000 idle watchers add to a write.
func BenchmarkSignal(b *testing.B) {
	for name, rangeOf := range map[string]func(i int) keys.Span{
		"elsewhere": func(i int) keys.Span {
			return keys.Span{Start: fmt.Appendf(nil, "watch%04d/", i), End: fmt.Appendf(nil, "watch%04d0", i)}
		},
		"between the keys": func(i int) keys.Span {
			return keys.Span{Start: fmt.Appendf(nil, "key%04d/", i), End: fmt.Appendf(nil, "key%04d0", i)}
		},
		"on the keys": func(int) keys.Span { return keys.Span{} },
	} {
		b.Run(name, func(b *testing.B) {
			var set Set
			defer set.Close()
			for i := range 1000 {
				_, _ = set.Add(b.Context(), rangeOf(i)) // the set is open
			}
			writes := make([]batch.Batch, 4096)
			for i := range writes {
				writes[i].Add(fmt.Appendf(nil, "key%08d", rand.IntN(1e7)), keys.Tombstone, nil)
			}
			for i := 0; b.Loop(); i++ {
				set.Signal(&writes[i%len(writes)])
			}
		})
	}
}
