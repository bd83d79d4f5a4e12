package main

import (
	"fmt"
	"path/filepath"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ycsb"
)

// localCache runs workload C without the page cache: on the volume alone, and then with a
// cache on the second directory's disk. That cache starts empty, and is filled by misses.
func (d *drill) localCache() {
	const name, warming, measured = "cached", 12 * time.Second, 5 * time.Second
	d.prepare(name)
	opts := db.Options{Budget: d.budget, MemoryBytes: 32 * mib, NoPageCache: true}
	store := d.open(name, opts)
	tableBytes := store.Stats().Tree.TableBytes
	d.readSkewed(store, warming)
	alone := d.readSkewed(store, measured)
	fmt.Printf("C on %d MB, with no local cache: %v\n", tableBytes/1e6, alone)
	must(store.Close())

	for _, share := range []float64{0.5, 1.1} {
		opts.LocalCache = db.LocalCache{
			Dir:   filepath.Join(d.mounts[1], filepath.Base(d.dir), fmt.Sprint(share)),
			Bytes: int64(share * float64(tableBytes)),
		}
		report := func(when string, r skewedReads) {
			fmt.Printf("room for %.1f of the store, %s: %.2f times; %v\n", share, when, r.OpsPerSec/alone.OpsPerSec, r)
		}
		store = d.open(name, opts)
		d.readSkewed(store, warming)
		report("warm", d.readSkewed(store, measured))
		must(store.Close())

		store = d.open(name, opts)
		report("in the first second after a restart", d.readSkewed(store, time.Second))
		report("in the seconds after that", d.readSkewed(store, measured))
		must(store.Close())
	}
}

// skewedReads is a run of workload C.
type skewedReads struct {
	ycsb.Result
	localHits, volumeReads int64
}

func (r skewedReads) String() string {
	return fmt.Sprintf("%.0f a second, P99.9 %v; %d blocks from the local disk and %d from the volume", r.OpsPerSec, r.Total.P999, r.localHits, r.volumeReads)
}

func (d *drill) readSkewed(store *db.DB, length time.Duration) skewedReads {
	w := get(ycsb.Standard("C"))
	w.Duration = length
	before := store.Stats().Reads
	result := get(d.driver(store, d.coldRecords()).Run(d.ctx, w))
	after := store.Stats().Reads
	return skewedReads{result, after.LocalCacheHits - before.LocalCacheHits, after.BlockMiss - before.BlockMiss}
}
