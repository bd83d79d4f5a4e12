package db_test

import (
	"bytes"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/tests/scenario/rig"
)

// peakGrowth returns how far the process's resident memory rose during f, by the kernel's high-water mark.
func peakGrowth(t *testing.T, f func()) int64 {
	highWater := func() (kib int64) {
		status, _ := os.ReadFile("/proc/self/status") // without it the scan fails
		_, field, _ := strings.Cut(string(status), "VmHWM:")
		if _, err := fmt.Sscan(field, &kib); err != nil {
			t.Skip("the kernel keeps no high-water mark: ", err)
		}
		return kib * rig.KiB
	}
	runtime.GC() // with the next collection, it empties sync.Pools
	debug.FreeOSMemory()
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		t.Skip("the high-water mark cannot be reset: ", err)
	}
	before := highWater()
	f()
	return highWater() - before
}

func TestHugeValuesAreNotCopiedAbout(t *testing.T) {
	if rig.Race {
		t.Skip("the race detector multiplies resident memory")
	}
	const valueBytes, memoryBytes = 16 * rig.MiB, 8 * rig.MiB
	random, text := rig.Value(1, valueBytes), rig.Value(2, valueBytes)
	for i := range text {
		text[i] = 'a' + text[i]%16 // which compresses to half
	}
	ascending, scattered := []int{1, 2, 3}, []int{2, 3, 1, 2}

	// Each way prepares what the caller would hold, and returns the call to measure.
	type way func(s *rig.Store, value []byte) func() error
	apply := func(order []int) way {
		return func(s *rig.Store, value []byte) func() error {
			var b db.Batch
			b.Grow(len(order) * len(value))
			for _, n := range order {
				b.Put(rig.Key(n), value)
			}
			return func() error { return s.Apply(s.Ctx, &b) }
		}
	}
	ingest := func(order []int, unsorted bool) way {
		return func(s *rig.Store, value []byte) func() error {
			return func() error {
				return s.Ingest(s.Ctx, db.IngestOptions{Unsorted: unsorted}, func(in *db.Ingester) error {
					for _, n := range order {
						_ = in.Put(rig.Key(n), value) // Ingest reports it
					}
					return nil
				})
			}
		}
	}
	for name, c := range map[string]struct {
		way    way
		value  []byte
		copies float64
	}{
		"batch":                    {apply(ascending), random, 0},
		"scattered batch":          {apply(scattered), random, 0},
		"batch of text":            {apply(scattered), text, 1},
		"ingest":                   {ingest(ascending, false), random, 1},
		"unsorted ingest":          {ingest(scattered, true), random, 1},
		"unsorted ingest, of text": {ingest(scattered, true), text, 1},
	} {
		t.Run(name, func(t *testing.T) {
			// A simulated disk would keep its files on the heap.
			s := rig.Create(t, nil, t.TempDir(), db.Options{MemoryBytes: memoryBytes, Budget: ratelimit.Unlimited})
			write := c.way(s, c.value)
			peak := peakGrowth(t, func() { s.Is(write(), nil) })
			runtime.KeepAlive(write)
			t.Logf("%.2f times one value", float64(peak)/valueBytes)
			s.Expect(peak <= int64(c.copies*valueBytes)+memoryBytes, "it took %d MiB", peak/rig.MiB)
			for _, n := range ascending {
				got, err := s.Get(s.Ctx, rig.Key(n))
				s.Expect(bytes.Equal(got, c.value), "value %d is wrong: %v", n, err)
			}
		})
	}
}
