package main

import (
	"encoding/binary"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/sluice/sluice/bench/meter"
	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ycsb"
	"github.com/sluice/sluice/ycsb/dataset"
	"github.com/sluice/sluice/ycsb/sluicestore"
)

const mib = 1 << 20

var quiet = slog.New(slog.DiscardHandler)

// noise gives incompressible values of 1 KiB.
var noise = sync.OnceValue(func() *dataset.Set { return get(dataset.Generate("random", dataset.Fixed(1024))) })

// open starts cold, so that no run gains from the one before.
func (d *drill) open(name string, opts db.Options) *db.DB {
	d.forgetHot(name)
	if opts.Create = !opts.ReadOnly; opts.Logger == nil {
		opts.Logger = quiet
	}
	return get(db.Open(d.ctx, filepath.Join(d.dir, name), opts))
}

// tell gives a command to the first emulated volume.
func (d *drill) tell(verb string, args ...string) {
	cmd := exec.CommandContext(d.ctx, d.script, append([]string{verb, d.mounts[0]}, args...)...)
	cmd.Stderr = os.Stderr
	must(cmd.Run())
}

func numbered(n int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

// ingest adds the records numbered from up to to.
func (d *drill) ingest(store *db.DB, from, to int) {
	must(store.Ingest(d.ctx, db.IngestOptions{}, func(in *db.Ingester) (err error) {
		var value []byte
		for n := from; n < to && err == nil; n++ {
			key := numbered(n)
			value = noise().Append(value[:0], key, 0)
			err = in.Put(key, value)
		}
		return err
	}))
}

func (d *drill) driver(store *db.DB, records int64) *ycsb.Driver {
	return &ycsb.Driver{Store: sluicestore.New(store), Records: records}
}

// load returns a driver for a store to which it has added YCSB records.
func (d *drill) load(store *db.DB, records int64) *ycsb.Driver {
	driver := d.driver(store, 0)
	d.phase(driver, "Load", 0, func(w *ycsb.Workload) { w.Records = records })
	return driver
}

// phase runs a standard workload on uniformly chosen records.
func (d *drill) phase(driver *ycsb.Driver, name string, length time.Duration, adjust func(*ycsb.Workload)) ycsb.Result {
	w := get(ycsb.Standard(name))
	if w.Duration, w.Distribution = length, ycsb.Uniform; adjust != nil {
		adjust(&w)
	}
	return get(driver.Run(d.ctx, w))
}

func settle(store *db.DB) {
	for !store.Stats().Tree.Settled {
		time.Sleep(100 * time.Millisecond)
	}
}

// usage is what the first device did during some work.
type usage struct {
	meter.IO
	took                 time.Duration
	bandwidth, ops, held float64 // percentages of the budget, and of requests throttled
}

func (d *drill) measure(work func()) usage {
	before, start := get(d.device.Read()), time.Now()
	work()
	u := usage{IO: get(d.device.Read()).Since(before), took: time.Since(start)}
	u.bandwidth = 100 * float64(u.Bytes()) / u.took.Seconds() / float64(d.budget.BytesPerSec)
	u.ops = 100 * float64(u.BilledOps) / u.took.Seconds() / float64(d.budget.IOPS)
	u.held = 100 * float64(u.Throttled) / float64(max(u.Reads+u.Writes, 1))
	return u
}

func (u usage) String() string {
	if u.ops < 0 { // the budget is unlimited
		return u.took.Round(time.Millisecond).String()
	}
	return fmt.Sprintf("%v, %.1f%% of bandwidth, %.1f%% of IOPS, %.3f%% throttled", u.took.Round(time.Millisecond/10), u.bandwidth, u.ops, u.held)
}
