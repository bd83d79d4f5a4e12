package main

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ycsb"
)

func (d *drill) volumes() {
	const records, length = 600_000, 6 * time.Second
	extra := func(i int, name string) db.Volume {
		return db.Volume{Dir: filepath.Join(d.mounts[i], filepath.Base(d.dir), name), Budget: d.budget}
	}
	for _, more := range [][]db.Volume{nil, {extra(1, "data"), extra(2, "data")}} {
		store := d.open(fmt.Sprint("reads", len(more)), db.Options{NoPageCache: true, Budget: d.budget, MemoryBytes: 32 * mib, DataVolumes: more})
		driver := d.load(store, records)
		settle(store)
		misses := store.Stats().Reads.BlockMiss
		r := d.phase(driver, "C", length, func(w *ycsb.Workload) { w.Threads = 100 })
		fmt.Printf("%d volumes: %.0f uncached reads a second\n", len(more)+1, float64(store.Stats().Reads.BlockMiss-misses)/r.Elapsed.Seconds())
		must(store.Close())
	}

	store := d.open("reads0", db.Options{NoPageCache: true, Budget: d.budget, LogVolume: extra(1, "log")})
	commits := func() time.Duration {
		driver := d.driver(store, records)
		return d.phase(driver, "A", length, func(w *ycsb.Workload) { w.Mix, w.Durable, w.Threads = ycsb.Mix{ycsb.Update: 1}, true, 4 }).Total.P99
	}
	commits() // to make the log's files
	alone := commits()
	stop := d.repeat(func(ctx context.Context) error { return store.Compact(ctx, nil, nil) })
	var beside time.Duration
	u := d.measure(func() { beside = commits() })
	stop()
	fmt.Printf("P99 of durable writes with the log apart: %v alone, %v beside a merge (%v)\n", alone, beside, u)
	must(store.Close())
}
