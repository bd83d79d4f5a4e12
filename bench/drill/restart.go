package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/sluice/sluice/db"
)

// restart reads a hot set of 30 MB in the seconds after a restart, with the cache
// that Close saved and without it. YCSB hashes its keys, so the set lies scattered through the store.
func (d *drill) restart() {
	const records, hotRecords = 300_000, 30_000
	opts := db.Options{Budget: d.budget, NoPageCache: true, Logger: quiet}
	store := d.open("restart", opts)
	d.load(store, records)
	must(store.Compact(d.ctx, nil, nil))
	must(store.Close())

	for _, start := range []struct {
		name    string
		seconds int
	}{{"cold", 12}, {"warm", 5}} {
		store = get(db.Open(d.ctx, filepath.Join(d.dir, "restart"), opts))
		driver := d.driver(store, hotRecords)
		fmt.Printf("%s start, device operations a Get (and Gets) in each second:", start.name)
		for range start.seconds {
			var gets int64
			u := d.measure(func() { gets = d.phase(driver, "C", time.Second, nil).Total.Count })
			fmt.Printf(" %.3f (%d)", float64(u.BilledOps)/float64(gets), gets)
		}
		fmt.Printf("\n  Close took %v\n", d.measure(func() { must(store.Close()) }))
	}
}

// forgetHot removes the cache that a store has saved, so that it starts cold.
func (d *drill) forgetHot(name string) {
	for _, path := range get(filepath.Glob(filepath.Join(d.dir, name, "WARM-*"))) {
		must(os.Remove(path))
	}
}
