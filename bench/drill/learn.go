package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/ycsb"
	"github.com/sluice/sluice/ycsb/dataset"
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

// learnUnderLoad opens new stores as the README does, and reports the slowest call while they learn.
// The values are incompressible and of 4 KiB, so that the volume is the limit even on a slow processor.
func (d *drill) learnUnderLoad() {
	const records = 150_000
	data := ycsb.Data{Name: "random", Sizes: dataset.Fixed(4096)}
	for _, budget := range []ratelimit.Budget{d.budget, {}, {}, {}} {
		store := d.open("learn", db.Options{Budget: budget})
		driver := d.driver(store, 0)
		fmt.Printf("budget %v\n", budget)
		for _, name := range []string{"Load", "A"} {
			var r ycsb.Result
			u := d.measure(func() {
				if name == "Load" {
					r = d.phase(driver, name, 0, func(w *ycsb.Workload) { w.Data, w.Records = data, records })
				} else {
					r = d.phase(driver, name, 6*time.Second, func(w *ycsb.Workload) { w.Data = data })
				}
			})
			fmt.Printf("  %s: slowest call %v, %.0f a second; %v; in force: %v\n", name, r.Total.Max, r.OpsPerSec, u, store.Stats().Volumes[0].IO.Effective)
		}
		must(store.Close())
		must(os.RemoveAll(filepath.Join(d.dir, "learn")))
	}
}
