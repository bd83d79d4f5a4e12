package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/sluice/sluice/db"
)

// putAnywhere writes an incompressible record under a random key.
func putAnywhere(ctx context.Context, store *db.DB) error {
	key := numbered(rand.Int())
	return store.NoSync().Put(ctx, key, noise().Append(nil, key, 0))
}

func (d *drill) fill() {
	store := d.open("fill", db.Options{NoPageCache: true, Budget: d.budget})
	space := store.Stats().Volumes[0].FreeBytes
	untilRefused := func(when string) {
		var writers sync.WaitGroup
		for range 4 {
			writers.Go(func() {
				var err error
				for err == nil {
					err = putAnywhere(d.ctx, store)
				}
				if !errors.Is(err, db.ErrNoSpace) {
					must(err)
				}
			})
		}
		writers.Wait()
		must(store.Sync(d.ctx))
		tree := store.Stats().Tree
		fmt.Printf("%s: tables hold %.1f%% of %d MiB, in %d runs\n", when, 100*float64(tree.TableBytes)/float64(space), space/mib, len(tree.Runs))
	}
	untilRefused("at the first refusal")
	for range 3 {
		time.Sleep(10 * time.Second)
		untilRefused("10 s later")
	}

	// The ranges cover no whole table, so only merges can free their space.
	const ranges = 4096
	start := time.Now()
	for n := 0; n < ranges; n += 2 {
		must(store.DeleteRange(d.ctx, numbered(n*(1<<63/ranges)), numbered((n+1)*(1<<63/ranges))))
	}
	for putAnywhere(d.ctx, store) != nil {
		time.Sleep(100 * time.Millisecond)
	}
	fmt.Printf("after deleting half in %d ranges: values are taken again in %v\n", ranges/2, time.Since(start).Round(time.Second))
	must(store.DeleteRange(d.ctx, nil, nil))
	settle(store)
	fmt.Printf("after deleting all: %d bytes of tables\n", store.Stats().Tree.TableBytes)
	must(store.Close())
}

func (d *drill) scansBesideWriters() {
	store := d.open("scans", db.Options{NoPageCache: true, Budget: d.budget, MemoryBytes: 32 * mib})
	defer func() { must(store.Close()) }()
	for range 2 {
		defer d.repeat(func(ctx context.Context) error { return putAnywhere(ctx, store) })()
	}
	time.Sleep(10 * time.Second)
	for range 4 {
		const period = 10 * time.Second
		before, scans := store.Stats(), 0
		for start := time.Now(); time.Since(start) < period; scans++ {
			must(store.Scan(d.ctx, db.Range{Start: numbered(rand.Int()), Limit: 10}, func(_, _ []byte) bool { return true }))
		}
		after := store.Stats()
		fmt.Printf("%.0f scans a second at %.1f operations each, beside %.1f MB/s of writes; %d runs\n",
			float64(scans)/period.Seconds(), float64(after.Volumes[0].IO.Foreground.Ops-before.Volumes[0].IO.Foreground.Ops)/float64(scans),
			float64(after.Writes.FlushBytes-before.Writes.FlushBytes)/1e6/period.Seconds(), len(after.Tree.Runs))
	}
}

// amplification prints what the model of db/internal/model predicts, at each of three sizes of one Load.
func (d *drill) amplification() {
	store := d.open("load", db.Options{NoPageCache: true, Budget: d.budget, MemoryBytes: 296 * mib})
	var loading sync.WaitGroup
	loading.Go(func() { d.load(store, 24_000_000) })
	start := time.Now()
	for _, gigabytes := range []int64{1, 6, 12} {
		stats := store.Stats()
		for ; stats.Writes.FlushBytes < gigabytes*1e9; stats = store.Stats() {
			time.Sleep(100 * time.Millisecond)
		}
		fmt.Printf("%d GB: %.1f s, written %.2f times, %d runs\n", gigabytes, time.Since(start).Seconds(),
			1+float64(stats.Writes.MergeBytes)/float64(stats.Writes.FlushBytes), len(stats.Tree.Runs))
	}
	loading.Wait()
	must(store.Close())
}
