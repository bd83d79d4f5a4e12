package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"runtime/pprof"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/bench/meter"
	"github.com/sluice/sluice/db"
)

func (d *drill) hang() {
	const records, callers, deadline, hang = 200_000, 200, 100 * time.Millisecond, 30 * time.Second
	store := d.open("hang", db.Options{NoPageCache: true, Budget: d.budget, MemoryBytes: 64 * mib, Logger: slog.Default()})
	d.ingest(store, 0, records)
	d.tell("stall", fmt.Sprint(hang.Seconds()))
	end := time.Now().Add(hang)
	worst, resumed := make([]time.Duration, callers), make([]time.Duration, callers)
	var wg sync.WaitGroup
	for caller := range callers {
		wg.Go(func() {
			for resumed[caller] <= 0 {
				ctx, cancel := context.WithTimeout(d.ctx, deadline)
				key, start := numbered(rand.IntN(records)), time.Now()
				var err error
				if caller%2 == 0 {
					_, err = store.Get(ctx, key)
				} else {
					err = store.Put(ctx, key, noise().Append(nil, key, 1))
				}
				cancel()
				if worst[caller] = max(worst[caller], time.Since(start)); err == nil {
					resumed[caller] = time.Since(end)
				} else if !errors.Is(err, context.DeadlineExceeded) {
					must(err)
				}
			}
		})
	}
	wg.Wait()
	must(store.Close())
	fmt.Printf("%d callers with %v deadlines: slowest call %v, all served again %v after the hang; %d threads, peak RSS %d MiB with 64 MiB\n",
		callers, deadline, slices.Max(worst), slices.Max(resumed), pprof.Lookup("threadcreate").Count(), get(meter.PeakRSS())/mib)
}
