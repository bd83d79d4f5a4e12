package main

import (
	"fmt"
	"os"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
)

func (d *drill) openTimes() {
	records := 0
	for _, gigabytes := range []int{1, 10} {
		d.tell("unlimited")
		store := d.open("open", db.Options{Budget: ratelimit.Unlimited})
		d.ingest(store, records, gigabytes*1_000_000)
		records = gigabytes * 1_000_000
		must(store.Close())
		d.tell("limited")
		clean := d.timeOpen()
		must(d.child("crash", 150_000).Run())
		fmt.Printf("%d GB: Open and a first Get take %v after a clean close, %v after a crash\n", gigabytes, clean, d.timeOpen())
	}
}

func (d *drill) timeOpen() time.Duration {
	d.tell("reboot") // to empty the kernel's caches
	start := time.Now()
	store := d.open("open", db.Options{NoPageCache: true, Budget: d.budget})
	get(store.Get(d.ctx, numbered(500_000)))
	took := time.Since(start)
	must(store.Close())
	return took.Round(time.Millisecond)
}

// crash lets the log grow to its full size, and exits without closing.
func (d *drill) crash(records int) {
	store := d.open("open", db.Options{NoPageCache: true, Budget: d.budget})
	var b db.Batch
	for n := range records {
		if b.Put(numbered(n), noise().Append(nil, numbered(n), 1)); b.Len() == 100 {
			must(store.Apply(d.ctx, &b))
			b.Reset()
		}
	}
	os.Exit(0)
}
