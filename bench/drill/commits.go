package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/db"
)

const crowd = 100 // goroutines

// rate calls step on n goroutines for the drill's length, and returns the calls in all and in a second.
func (d *drill) rate(n int, step func()) (calls int64, perSecond float64) {
	var count atomic.Int64
	var stop atomic.Bool
	var group sync.WaitGroup
	start := time.Now()
	for range n {
		group.Go(func() {
			for !stop.Load() {
				step()
				count.Add(1)
			}
		})
	}
	time.Sleep(d.length)
	stop.Store(true)
	group.Wait()
	return count.Load(), float64(count.Load()) / time.Since(start).Seconds()
}

// withStore runs use on a new store whose log is ready.
func (d *drill) withStore(use func(*db.DB)) {
	store := d.open("commits", db.Options{Budget: d.budget})
	must(store.Put(d.ctx, []byte("first"), nil))
	use(store)
	must(store.Close())
	must(os.RemoveAll(filepath.Join(d.dir, "commits")))
}

func (d *drill) total(r db.Reader, key []byte) uint64 {
	value, err := r.Get(d.ctx, key)
	if errors.Is(err, db.ErrNotFound) {
		return 0
	}
	return binary.LittleEndian.Uint64(get(value, err))
}

func (d *drill) hotKey() {
	key := []byte("hot")
	wantTotal := func(store *db.DB, calls int64) {
		if total := d.total(store, key); total != uint64(calls) {
			must(fmt.Errorf("%d increments made a total of %d", calls, total))
		}
	}
	d.withStore(func(store *db.DB) {
		increment := func(txn *db.Txn) error {
			return txn.Put(key, binary.LittleEndian.AppendUint64(nil, d.total(txn, key)+1))
		}
		var conflicts atomic.Int64
		calls, rate := d.rate(crowd, func() {
			err := store.Update(d.ctx, increment)
			for ; errors.Is(err, db.ErrConflict); err = store.Update(d.ctx, increment) {
				conflicts.Add(1)
			}
			must(err)
		})
		wantTotal(store, calls)
		fmt.Printf("Update: %.0f a second, %.2f conflicts each, %.0f to a log write; the total is right\n",
			rate, float64(conflicts.Load())/float64(calls), float64(calls)/float64(store.Stats().Writes.LogWrites))
	})
	puts, adds := d.compare(func(store *db.DB) float64 {
		value := make([]byte, 8)
		_, rate := d.rate(crowd, func() { must(store.Put(d.ctx, key, value)) })
		return rate
	}, func(store *db.DB) float64 {
		calls, rate := d.rate(crowd, func() { must(store.Add(d.ctx, key, 1)) })
		wantTotal(store, calls)
		return rate
	})
	fmt.Printf("Put: %v\nAdd: %v, %.3f times Put; the totals are right\n", puts, adds, adds.median()/puts.median())
}

// rates is sorted.
type rates []float64

func (r rates) median() float64 { return r[len(r)/2] }
func (r rates) String() string {
	return fmt.Sprintf("%.0f a second (%.0f to %.0f)", r.median(), r[0], r[len(r)-1])
}

// compare runs two trials by turns, each time on a new store.
func (d *drill) compare(first, second func(*db.DB) float64) (a, b rates) {
	const rounds = 3
	for range rounds {
		d.withStore(func(store *db.DB) { a = append(a, first(store)) })
		d.withStore(func(store *db.DB) { b = append(b, second(store)) })
	}
	slices.Sort(a)
	slices.Sort(b)
	return a, b
}

// unsyncedPuts returns the rate of one NoSync writer of random keys.
func (d *drill) unsyncedPuts(store *db.DB, valueBytes int) float64 {
	key, value, random := make([]byte, 16), make([]byte, valueBytes), rand.NewChaCha8([32]byte{})
	_, rate := d.rate(1, func() {
		get(random.Read(key))
		get(random.Read(value))
		must(store.NoSync().Put(d.ctx, key, value))
	})
	return rate
}

func (d *drill) noSyncBesideDurable() {
	durablePuts := func(store *db.DB) float64 {
		_, rate := d.rate(1, func() { must(store.Put(d.ctx, []byte("durable"), nil)) })
		return rate
	}
	d.withStore(func(store *db.DB) { fmt.Printf("a durable writer alone: %.0f a second\n", durablePuts(store)) })
	for _, size := range []int{100, 1024} {
		var durable rates
		alone, beside := d.compare(func(store *db.DB) float64 { return d.unsyncedPuts(store, size) }, func(store *db.DB) float64 {
			var group sync.WaitGroup
			defer group.Wait()
			group.Go(func() { durable = append(durable, durablePuts(store)) })
			return d.unsyncedPuts(store, size)
		})
		slices.Sort(durable)
		fmt.Printf("NoSync, %d-byte values: %v alone; %v, or %.2f of that, beside a durable writer at %v\n",
			size, alone, beside, beside.median()/alone.median(), durable)
	}
}

func (d *drill) feed() {
	d.withStore(d.follower)
	unwatched, watched := d.compare(func(store *db.DB) float64 { return d.unsyncedPuts(store, 100) }, func(store *db.DB) float64 {
		for range 1000 { // scattered among the keys written, which costs a writer most
			get(store.Watch(d.ctx, db.Prefix(numbered(rand.Int()<<1))))
		}
		return d.unsyncedPuts(store, 100)
	})
	fmt.Printf("NoSync, 100-byte values: %v; with 1,000 idle watchers %v, or %.3f times\n", unwatched, watched, watched.median()/unwatched.median())
}

func (d *drill) follower(store *db.DB) {
	ctx, stop := context.WithCancel(d.ctx)
	unread := db.Prefix([]byte("feed/"))
	changed, seen := get(store.Watch(ctx, unread)), map[uint64]int{}
	var follower sync.WaitGroup
	follower.Go(func() {
		for range changed {
			must(store.Scan(d.ctx, unread, func(key, value []byte) bool {
				seen[binary.BigEndian.Uint64(value)]++
				unread.Start = append(bytes.Clone(key), 0)
				return true
			}))
		}
	})
	var lastID atomic.Int64
	calls, rate := d.rate(crowd, func() {
		var b db.Batch
		b.Append([]byte("feed/"), numbered(int(lastID.Add(1))))
		must(store.Apply(d.ctx, &b))
	})
	must(store.Sync(d.ctx))
	stop()
	follower.Wait()
	for id := range uint64(calls) {
		if seen[id+1] != 1 {
			must(fmt.Errorf("the follower saw append %d of %d %d times", id+1, calls, seen[id+1]))
		}
	}
	fmt.Printf("durable appends: %.0f a second, and the follower saw each of %d once\n", rate, calls)
}
