package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/ycsb"
)

// coldRecords make about 600 MB of tables.
func (d *drill) coldRecords() int64 { return int64(1_050_000 * d.scale) }

func (d *drill) scaled(length time.Duration) time.Duration {
	return time.Duration(d.scale * float64(length))
}

// warmUp reads a store of which the page cache has nothing, and then loads and updates another.
func (d *drill) warmUp() {
	d.prepare("cold")
	d.evict("cold")
	store := d.open("cold", db.Options{Budget: d.budget, MemoryBytes: 32 * mib})
	driver := d.driver(store, d.coldRecords())
	d.compareCounts("cold reads", store, func() {
		fmt.Printf("uniform reads of %d MB, in each second:", store.Stats().Tree.TableBytes/1e6)
		for range 10 {
			fmt.Printf(" %.0f", d.phase(driver, "C", time.Second, nil).OpsPerSec)
		}
		fmt.Println()
	})
	must(store.Close())

	store = d.open("written", db.Options{Budget: d.budget})
	d.compareCounts("Load", store, func() { driver = d.load(store, d.coldRecords()) })
	d.compareCounts("A", store, func() { d.phase(driver, "A", d.scaled(15*time.Second), nil) })
	must(store.Close())
}

// compareCounts prints what the device saw of some work beside what the store says it asked for.
func (d *drill) compareCounts(name string, store *db.DB, work func()) {
	before := store.Stats().Volumes[0].IO.Total()
	u := d.measure(work)
	after := store.Stats().Volumes[0].IO.Total()
	ops, bytes := after.Ops-before.Ops, after.ReadBytes+after.WriteBytes-before.ReadBytes-before.WriteBytes
	percentOver := func(device, stats int64) float64 { return 100 * float64(device-stats) / float64(max(stats, 1)) }
	fmt.Printf("%s: %v; the device counted %d operations and %d MB, which is %+.2f%% and %+.2f%% from Stats\n",
		name, u, u.BilledOps, u.Bytes()/1e6, percentOver(u.BilledOps, ops), percentOver(u.Bytes(), bytes))
}

// shortage compares the default with NoPageCache where the page cache can keep little of
// the store. The shortage is made by evicting the store's own pages five times a second,
// so the store cannot see it coming in the machine's free memory.
func (d *drill) shortage() {
	d.prepare("short")
	ctx, stop := context.WithCancel(d.ctx)
	var evicting sync.WaitGroup
	evicting.Go(func() {
		for ctx.Err() == nil {
			d.evict("short")
			time.Sleep(200 * time.Millisecond)
		}
	})
	for _, workload := range []string{"C", "B"} {
		var results [2]ycsb.Result
		for i, noPageCache := range []bool{true, false} {
			store := d.open("short", db.Options{Budget: d.budget, MemoryBytes: 32 * mib, NoPageCache: noPageCache})
			driver := d.driver(store, d.coldRecords())
			d.phase(driver, workload, d.scaled(8*time.Second), nil) // long enough for the store to notice
			u := d.measure(func() { results[i] = d.phase(driver, workload, d.scaled(20*time.Second), nil) })
			fmt.Printf("%s, NoPageCache %v: %.0f a second, P99.9 %v; %v\n", workload, noPageCache, results[i].OpsPerSec, results[i].Total.P999, u)
			must(store.Close())
		}
		fmt.Printf("%s: the default has %.2f times the throughput and %.2f times the P99.9\n", workload,
			results[1].OpsPerSec/results[0].OpsPerSec, float64(results[1].Total.P999)/float64(results[0].Total.P999))
	}
	stop()
	evicting.Wait()
}

// prepare makes a store of coldRecords in one run, with the volume's limits lifted.
func (d *drill) prepare(name string) {
	d.tell("unlimited")
	store := d.open(name, db.Options{Budget: ratelimit.Unlimited, NoPageCache: true})
	d.load(store, d.coldRecords())
	must(store.Compact(d.ctx, nil, nil))
	must(store.Close())
	d.tell("limited")
}

// evict drops a store's tables from the page cache.
func (d *drill) evict(name string) {
	for _, path := range get(filepath.Glob(filepath.Join(d.dir, name, "*.sst"))) {
		f, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) { // merged away
			continue
		}
		must(err)
		must(errors.Join(unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED), f.Close()))
	}
}
