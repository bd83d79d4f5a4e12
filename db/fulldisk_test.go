package db_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/tests/scenario/rig"
)

var fullDiskSeeds = flag.Uint64("fulldisk.seeds", 6, "how many ways TestDeletingGetsOutOfAnyFullDisk tries")

// filling is one way to fill a disk and to empty it again.
type filling struct {
	MemoryMiB, PrefixBytes, ValueBytes int
	Tags                               int // small records after each value
	Scattered, Ingested                bool
	ByRange, UnderSnapshot             bool
}

func oneOf[T int | bool](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func TestDeletingGetsOutOfAnyFullDisk(t *testing.T) {
	ways := []filling{
		{MemoryMiB: 4, ValueBytes: 150_000, Tags: 50},
		{MemoryMiB: 4, ValueBytes: 150_000, Tags: 50, ByRange: true},
		{MemoryMiB: 4, ValueBytes: 4000, Ingested: true},
		{MemoryMiB: 64, ValueBytes: 4000, Ingested: true, Scattered: true},
		{MemoryMiB: 4, ValueBytes: 4000, PrefixBytes: 4000, Scattered: true},
	}
	for seed := range *fullDiskSeeds {
		r := rand.New(rand.NewPCG(seed, 0))
		ways = append(ways, filling{
			oneOf(r, 1, 4, 16, 64, 256), oneOf(r, 0, 0, 200, 2000), oneOf(r, 2000, 10_000, 150_000, 1_000_000), oneOf(r, 0, 0, 3),
			oneOf(r, false, true), oneOf(r, false, true), oneOf(r, false, true), oneOf(r, false, false, true),
		})
	}
	if testing.Short() {
		ways = ways[:2]
	}
	for _, f := range ways {
		t.Run(fmt.Sprintf("%+v", f), func(t *testing.T) {
			t.Parallel()
			onSmallDisk(t, int64(f.MemoryMiB)*rig.MiB, f.run)
		})
	}
}

func (f filling) run(s *rig.Store) {
	ctx, cancel := context.WithTimeout(s.Ctx, time.Hour)
	defer cancel()
	count := f.fill(ctx, s)
	s.Expect(s.Stats().Tree.TableBytes > smallDiskBytes/3, "it is full at %d bytes", s.Stats().Tree.TableBytes)
	snapshot, err := s.Snapshot()
	if s.Must(err); !f.UnderSnapshot {
		s.Must(snapshot.Close())
	}
	for n := 0; n < count; n += 2 {
		err := f.delete(ctx, s, n)
		if f.UnderSnapshot && errors.Is(err, db.ErrNoSpace) { // until it is closed, deletes only take space
			s.Must(snapshot.Close())
			time.Sleep(time.Minute)
			err = f.delete(ctx, s, n)
		}
		s.Must(err)
	}
	s.Must(snapshot.Close())
	time.Sleep(time.Minute)
	idle := s.Cost(func() { time.Sleep(10 * time.Second) })
	s.Expect(idle == rig.Cost{}, "an idle store cost %+v", idle)
	s.Must(s.Put(ctx, f.key(0), s.NewValue(f.ValueBytes)))
	s.Must(s.Compact(ctx, nil, nil))
	want := count*f.Tags + count/2 + 1
	s.Expect(s.Count(db.Range{KeysOnly: true}) == want, "%d keys, want %d", s.Count(db.Range{}), want)
}

func (f filling) delete(ctx context.Context, s *rig.Store, n int) error {
	if f.ByRange {
		return s.NoSync().DeleteRange(ctx, f.key(n), keys.After(f.key(n)))
	}
	return s.NoSync().Delete(ctx, f.key(n))
}

func (f filling) key(n int) []byte {
	if f.Scattered {
		n = n * 7919 % 1_000_003
	}
	return append(make([]byte, f.PrefixBytes), rig.Key(n)...)
}

func (f filling) records(s *rig.Store, n int) *db.Batch {
	var b db.Batch
	b.Put(f.key(n), s.NewValue(f.ValueBytes))
	for tag := range f.Tags {
		b.Put(fmt.Appendf(f.key(n), "/%02d", tag), s.NewValue(8))
	}
	return &b
}

// fill returns how many values fitted.
func (f filling) fill(ctx context.Context, s *rig.Store) (count int) {
	for refusals := 0; refusals < 3 && !f.Ingested; {
		if err := s.NoSync().Apply(ctx, f.records(s, count)); errors.Is(err, db.ErrNoSpace) {
			refusals++
			s.Settle()
		} else {
			s.Must(err)
			count++
		}
	}
	if !f.Ingested {
		return count
	}
	for count = smallDiskBytes / (f.ValueBytes + f.PrefixBytes); ; count -= count/30 + 1 {
		err := s.Ingest(ctx, db.IngestOptions{Unsorted: f.Scattered}, func(in *db.Ingester) (err error) {
			for n := 0; n < count && err == nil; n++ {
				for op := range f.records(s, n).All() {
					err = errors.Join(err, in.Put(op.Key, op.Value))
				}
			}
			return err
		})
		if s.Settle(); !errors.Is(err, db.ErrNoSpace) {
			s.Must(err)
			return count
		}
	}
}

const smallDiskBytes = 48 * rig.MiB

func onSmallDisk(t *testing.T, memoryBytes int64, test func(*rig.Store)) {
	rig.Run(t, db.Options{MemoryBytes: memoryBytes, Budget: ratelimit.Unlimited}, func(s *rig.Store) {
		s.Disk.SetCapacity(smallDiskBytes)
		time.Sleep(time.Second)
		test(s)
	})
}
