package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ycsb"
)

func (d *drill) bulk() {
	const records = 1_000_000
	opts := db.Options{NoPageCache: true, Budget: d.budget}
	store := d.open("bulk", opts)
	noise()
	fmt.Println("ingest:", d.measure(func() { d.ingest(store, 0, records) }))
	for _, reverse := range []bool{false, true} {
		must(store.Close())
		store = d.open("bulk", opts)
		fmt.Printf("full scan, reverse %v: %v\n", reverse, d.measure(func() {
			must(store.Scan(d.ctx, db.Range{Reverse: reverse}, noise().Verify))
		}))
	}
	must(store.Close())
	store = d.open("bulk", opts)
	for _, state := range []string{"just opened", "indexes loaded"} {
		keys := make([][]byte, 256)
		for i := range keys {
			keys[i] = numbered(rand.IntN(records))
		}
		u := d.measure(func() { get(store.GetMany(d.ctx, keys)) })
		fmt.Printf("GetMany of 256, %s: %d operations, %v\n", state, u.BilledOps, u)
	}
	must(store.Close())

	store = d.open("reads", db.Options{NoPageCache: true, Budget: d.budget, MemoryBytes: 32 * mib})
	driver := d.load(store, records/2)
	settle(store)
	halfLoad := func(w *ycsb.Workload) { w.Target = d.budget.IOPS / 2 }
	alone := d.phase(driver, "C", 8*time.Second, halfLoad)
	stop := d.repeat(func(ctx context.Context) error { _, err := store.BackupTo(ctx, io.Discard); return err })
	var beside ycsb.Result
	u := d.measure(func() { beside = d.phase(driver, "C", 8*time.Second, halfLoad) })
	stop()
	fmt.Printf("P99 of reads at half the IOPS: %v alone, %v beside a backup (%v)\n", alone.Total.P99, beside.Total.P99, u)
	must(store.Close())
}

// repeat runs job again and again in the background, until it is stopped.
func (d *drill) repeat(job func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(d.ctx)
	var wg sync.WaitGroup
	wg.Go(func() {
		for err := error(nil); ctx.Err() == nil; err = job(ctx) {
			must(err)
		}
	})
	return func() {
		cancel()
		wg.Wait()
	}
}
