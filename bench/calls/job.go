package calls

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/bench/engine"
	"github.com/sluice/sluice/bench/meter"
)

// applicationHeapBytes stands for the program around the store. With no heap at all the
// collector runs every few calls, most often for the engine whose own heap is smallest.
const applicationHeapBytes = 32 << 20

// A Job is one engine's cells on one store.
type Job struct {
	Settings
	Engine, Store string
	Dir           string // empty, and the caller's to delete
	Only          string // a regular expression for the names of the cells to time
	CellTime      time.Duration
	ProfileDir    string // for a CPU profile of each cell, if set
}

// A trial carries out a Job.
type trial struct {
	Job
	plan    storePlan
	data    data
	product product
	store   store
	device  meter.Device

	cell        Cell         // being timed
	stopProfile func() error // of that cell, once started
	generation  byte         // of that cell's values
	warm        bool
	head, tail  counter // of a store that appends
}

// Run passes each cell to done as it ends. It leaves the store open, as the process is about to exit.
func (j Job) Run(ctx context.Context, done func(Cell) error) error {
	defer runtime.KeepAlive(make([]byte, applicationHeapBytes))
	only, err := regexp.Compile(j.Only)
	if err != nil {
		return err
	}
	t, err := newTrial(ctx, j)
	if err != nil {
		return err
	}
	for i, c := range slices.Concat([]call{t.plan.filling()}, t.plan.calls) {
		chosen := only.MatchString(t.plan.cellName(c))
		if i > 0 && !chosen {
			continue
		}
		if err := t.measure(c, chosen); err != nil {
			return fmt.Errorf("%s: %w", t.cell.Name, err)
		}
		if chosen {
			if err := done(t.cell); err != nil {
				return err
			}
		}
	}
	return nil
}

func newTrial(ctx context.Context, j Job) (*trial, error) {
	engines, err := Engines([]string{j.Engine})
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(matrix, func(p storePlan) bool { return p.name == j.Store })
	if i < 0 {
		return nil, fmt.Errorf("no store %q", j.Store)
	}
	t := &trial{Job: j, plan: matrix[i], generation: firstGeneration}
	config := engine.Config{MemoryBytes: smallMemoryBytes, Budget: j.Budget}
	if t.plan.large {
		config.MemoryBytes = largeMemoryBytes
	}
	t.product = newProduct(ctx, engines[0], config)
	if t.data, err = newData(t.plan, j.Scale); err != nil {
		return nil, err
	}
	t.tail.Store(int64(t.data.count))
	if t.device, err = meter.FindDevice(j.Dir); err != nil {
		return nil, err
	}
	return t, t.open()
}

// measure leaves c's figures in t.cell.
func (t *trial) measure(c call, chosen bool) error {
	t.cell, t.stopProfile = Cell{Name: t.plan.cellName(c), Unit: c.unit}, nil
	if t.ProfileDir == "" || !chosen {
		t.stopProfile = func() error { return nil }
	}
	t.generation++
	if err := meter.TouchMemory(2 * smallMemoryBytes); err != nil {
		return err
	}
	if err := c.time(t); err != nil {
		return err
	}
	return t.stopProfile()
}

// timed adds work, which returns how many of the cell's units it did, to the cell.
// Whatever a call does outside timed is preparation or checking.
func (t *trial) timed(work func() (int, error)) (err error) {
	if t.stopProfile == nil {
		name := t.Engine + "-" + strings.ReplaceAll(t.cell.Name, "/", "-") + ".prof"
		if t.stopProfile, err = meter.StartProfile(filepath.Join(t.ProfileDir, name)); err != nil {
			return err
		}
	}
	before, err := readMeters(t.device)
	if err := errors.Join(err, meter.ResetPeakRSS()); err != nil {
		return err
	}
	start := time.Now()
	ops, err := work()
	elapsed := time.Since(start)
	if err != nil {
		return err
	}
	after, err := readMeters(t.device)
	t.cell.add(ops, elapsed, before, after)
	return err
}

func (t *trial) path(name string) string { return filepath.Join(t.Dir, name) }

func (t *trial) open() (err error) {
	t.warm = false
	t.store, err = t.product.open(t.path(storeName))
	return err
}
