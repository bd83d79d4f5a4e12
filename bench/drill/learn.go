package main

import (
	"fmt"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/ycsb"
)

// learn compares the budget given to the drill with none. The store is loaded under
// the stated one, so that it starts with nothing learned.
func (d *drill) learn() {
	const records = 400_000
	store := d.open("learn", db.Options{NoPageCache: true, Budget: d.budget})
	d.load(store, records)
	must(store.Compact(d.ctx, nil, nil))
	must(store.Close())
	for _, run := range []struct {
		budget ratelimit.Budget
		warmUp time.Duration
	}{{d.budget, time.Second}, {ratelimit.Budget{}, 15 * time.Second}} {
		store = d.open("learn", db.Options{NoPageCache: true, Budget: run.budget, MemoryBytes: 16 * mib})
		driver := d.driver(store, records)
		d.phase(driver, "C", run.warmUp, nil)
		var r ycsb.Result
		u := d.measure(func() { r = d.phase(driver, "C", 15*time.Second, nil) })
		fmt.Printf("budget %v: %.0f reads a second, P99.9 %v; %v; in force: %v\n", run.budget, r.OpsPerSec, r.Total.P999, u, store.Stats().Volumes[0].IO.Effective)
		must(store.Close())
	}
}
