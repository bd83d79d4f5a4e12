package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/sluice/sluice/admin"
	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ycsb"
)

// recordsPerGB is about how many YCSB records make a gigabyte of tables.
const recordsPerGB = 1_750_000

// served is a running store, on which the sluice command works from another process.
type served struct {
	*db.DB
	dir     string
	driver  *ycsb.Driver
	scratch string // for backups: in the temporary directory, which is not on the volume
	stop    func()
}

// serve loads a store of so many gigabytes times --scale, and serves it once its merges are done.
func (d *drill) serve(gigabytes float64, memoryBytes int64) served {
	s := served{dir: filepath.Join(d.dir, "served"), scratch: get(os.MkdirTemp("", "drill"))}
	s.DB = d.open("served", db.Options{NoPageCache: true, Budget: d.budget, MemoryBytes: memoryBytes})
	ctx, cancel := context.WithCancel(d.ctx)
	var serving sync.WaitGroup
	serving.Go(func() { must(admin.Serve(ctx, s.DB)) })
	s.stop = func() {
		cancel()
		serving.Wait()
		must(s.Close())
		must(os.RemoveAll(s.scratch))
	}
	s.driver = d.load(s.DB, int64(gigabytes*d.scale*recordsPerGB))
	settle(s.DB)
	return s
}

func (d *drill) runSluice(ctx context.Context, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, d.sluice, args...)
	cmd.Stderr = os.Stderr
	return cmd.Output()
}

// live compares the latency of calls, alone and while a check or a backup runs again and again.
func (d *drill) live() {
	s := d.serve(0.3, 32*mib)
	defer s.stop()
	destination := filepath.Join(s.scratch, "backups")
	commands := [][]string{{"check", s.dir}, {"backup", s.dir, "file://" + destination}}

	for _, workload := range []string{"C", "A"} {
		p99 := func() time.Duration {
			atHalfTheIOPS := func(w *ycsb.Workload) { w.Target, w.Durable = d.budget.IOPS/2, true }
			return d.phase(s.driver, workload, time.Duration(d.scale*float64(6*time.Second)), atHalfTheIOPS).Total.P99
		}
		p99() // to fill the caches
		before := p99()
		for _, args := range commands {
			stop := d.repeat(func(ctx context.Context) error {
				must(os.RemoveAll(destination)) // so that each backup is a full one
				_, err := d.runSluice(ctx, args...)
				return err
			})
			var beside time.Duration
			u := d.measure(func() { beside = p99() })
			stop()
			after := p99()
			rise := 100 * (2*float64(beside)/float64(before+after) - 1)
			fmt.Printf("P99 of %s: %v before, %v beside %s, %v after: %+.0f%% (%v)\n", workload, before, beside, args[0], after, rise, u)
			before = after
		}
	}
}

// backups measures what successive backups upload, and how fast they and a restore are.
func (d *drill) backups() {
	s := d.serve(2, db.DefaultMemoryBytes)
	defer s.stop()
	url := "file://" + s.scratch
	backUp := func(when string) {
		var result struct {
			Bytes  float64 `json:"bytes"`
			Copied float64 `json:"copied_bytes"`
		}
		u := d.measure(func() { must(json.Unmarshal(get(d.runSluice(d.ctx, "backup", s.dir, url, "--json")), &result)) })
		fmt.Printf("backup %s: %.0f MB of %.0f MB, %.2f%%, from %d runs; %v\n",
			when, result.Copied/1e6, result.Bytes/1e6, 100*result.Copied/result.Bytes, len(s.Stats().Tree.Runs), u)
		settle(s.DB)
	}

	backUp("of a new store")
	d.phase(s.driver, "A", 0, func(w *ycsb.Workload) { w.Mix, w.Operations = ycsb.Mix{ycsb.Update: 1}, s.driver.Records/100 })
	must(get(s.Image(d.ctx)).Close()) // It flushes, so that any merge that this calls for is counted.
	settle(s.DB)
	backUp("after 1% is overwritten")

	restored := filepath.Join(d.dir, "restored")
	fmt.Println("restore:", d.measure(func() { get(d.runSluice(d.ctx, "restore", restored, url, "--budget", d.budget.String())) }))
	must(os.RemoveAll(restored))

	must(s.Compact(d.ctx, nil, nil))
	settle(s.DB)
	backUp("after a merge of everything")
}
