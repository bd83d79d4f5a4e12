package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/sluice/sluice/bench/meter"
	"github.com/sluice/sluice/db"
)

func (d *drill) pool() {
	const stores, records, memory, length = 64, 16_000, 256 * mib, 20 * time.Second
	pool := db.NewPool(d.budget, memory)
	var all []*db.DB
	for i := range stores {
		all = append(all, d.open(fmt.Sprint(i), db.Options{NoPageCache: true, Pool: pool}))
		d.ingest(all[i], 0, records)
	}
	stop := d.repeat(func(ctx context.Context) error {
		_, err := all[rand.IntN(stores)].BackupTo(ctx, io.Discard)
		return err
	})
	u := d.measure(func() {
		var wg sync.WaitGroup
		for _, store := range all {
			wg.Go(func() {
				var value []byte
				for start := time.Now(); time.Since(start) < length; {
					key := numbered(rand.IntN(records))
					if value = noise().Append(value[:0], key, 1); rand.IntN(8) > 0 {
						must(store.NoSync().Put(d.ctx, key, value))
					} else {
						get(store.Get(d.ctx, key))
					}
				}
			})
		}
		wg.Wait()
	})
	stop()
	var merges, least, most int64
	for i, store := range all {
		w := store.Stats().Writes
		if merges, least, most = merges+w.Merges, min(least, w.Commits), max(most, w.Commits); i == 0 {
			least = w.Commits
		}
		must(store.Close())
	}
	fmt.Printf("%d stores: %v; %d merges; %d to %d commits a store; peak RSS %d MiB with %d MiB and 16 MiB of test values\n",
		stores, u, merges, least, most, get(meter.PeakRSS())/mib, memory/mib)
}
