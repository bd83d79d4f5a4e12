package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/sluice/sluice/bench/engine"
	"github.com/sluice/sluice/bench/meter"
	"github.com/sluice/sluice/bench/result"
	"github.com/sluice/sluice/bench/shape"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/emulate"
	"github.com/sluice/sluice/ycsb"
)

// An engine has settled once it says so and the device has been quiet for settleQuiet.
const (
	settleQuiet = time.Second
	settlePoll  = 100 * time.Millisecond
	// settleIdleBytes a poll lets a journal commit pass for quiet, but not a merge.
	settleIdleBytes = 512 << 10
	settleLimit     = 10 * time.Minute
)

// A job is the work of one child process: one engine's phases, back to back on one store,
// which stays open except before Uniform.
type job struct {
	Run, Engine string
	Dir         string
	Phases      []string
	StoreEach   bool // each phase needs a new store, and so a job of its own
	Settings    result.Settings
	Emulate     *emulate.Profile // of a volume to emulate in the process, if set
	ProfileDir  string           // for a CPU profile of each phase, if set
}

// A runner carries out a job.
type runner struct {
	job
	plan   plan
	engine engine.Engine
	store  engine.Store
	driver ycsb.Driver
	device meter.Device
	volume *emulate.FS // if the job says to emulate one
	traits shape.Traits
}

// serveJob reads a job from in and writes each phase's result to out.
func serveJob(ctx context.Context, in io.Reader, out io.Writer) error {
	var r runner
	if err := json.NewDecoder(in).Decode(&r.job); err != nil {
		return fmt.Errorf("read the job: %w", err)
	}
	engines, err := engine.Select([]string{r.Engine})
	if err != nil {
		return err
	}
	r.engine = engines[0]
	if r.plan, err = findPlan(r.Run); err != nil {
		return err
	}
	if r.Emulate != nil {
		r.volume = emulate.New(emulate.Unsynced(vfs.OS()), *r.Emulate)
		r.device = meter.InProcessDevice(r.volume)
	} else if r.device, err = meter.FindDevice(r.Dir); err != nil {
		return err
	}
	runPhase := r.runYCSB
	if r.plan.shapes {
		runPhase = r.runShape
	}
	for _, name := range r.Phases {
		phase, err := runPhase(ctx, name)
		if err != nil {
			return err
		}
		if err := json.NewEncoder(out).Encode(phase); err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) open(ctx context.Context) (err error) {
	s := r.Settings
	r.store, err = r.engine.Open(ctx, engine.Config{
		Dir: r.Dir, MemoryBytes: s.MemoryBytes, Budget: s.Budget, PageCache: s.PageCache, Traits: r.traits, Volume: r.volume,
	})
	r.driver.Store = r.store
	return err
}

// reopen empties the engine's own caches, as a restart of its process would.
func (r *runner) reopen(ctx context.Context) error {
	if err := r.store.Close(); err != nil {
		return fmt.Errorf("close before %s: %w", uniform, err)
	}
	return r.open(ctx)
}

// runYCSB measures a phase on the store that the earlier ones left.
func (r *runner) runYCSB(ctx context.Context, name string) (p result.Phase, err error) {
	switch name {
	case load:
		err = r.open(ctx)
	case uniform:
		err = r.reopen(ctx)
	}
	if err != nil {
		return p, err
	}
	return r.measure(name, func(sampleSpace func()) (ycsb.Result, error) {
		if name == settle {
			elapsed, err := r.settle(sampleSpace)
			return ycsb.Result{Elapsed: elapsed}, err
		}
		return r.request(ctx, name, sampleSpace)
	})
}

// measure runs a phase's work between two readings of every meter.
func (r *runner) measure(name string, work func(sampleSpace func()) (ycsb.Result, error)) (p result.Phase, err error) {
	p.Name = name
	var failures error
	keep := func(err error) { failures = errors.Join(failures, err) }
	sampleSpace := func() {
		bytes, err := meter.Space(r.Dir)
		keep(err)
		p.DiskBytes, p.PeakDiskBytes = bytes, max(p.PeakDiskBytes, bytes)
	}
	if r.ProfileDir != "" {
		var stop func() error
		path := filepath.Join(r.ProfileDir, fmt.Sprintf("%s-%s-%s.prof", r.Run, r.Engine, name))
		if stop, err = meter.StartProfile(path); err != nil {
			return p, err
		}
		defer func() { err = errors.Join(err, stop()) }()
	}

	ioBefore, err := r.device.Read()
	keep(err)
	cpuBefore, err := meter.CPUTime()
	keep(err)

	p.YCSB, err = work(sampleSpace)
	p.Elapsed = p.YCSB.Elapsed
	keep(err)

	ioAfter, err := r.device.Read()
	keep(err)
	cpuAfter, err := meter.CPUTime()
	keep(err)
	p.Device, p.CPUTime = ioAfter.Since(ioBefore), cpuAfter-cpuBefore
	p.PeakRSSBytes, err = meter.PeakRSS()
	keep(err)
	p.EngineStats, err = r.store.Stats()
	keep(err)
	return p, failures
}

func (r *runner) request(ctx context.Context, phase string, tick func()) (ycsb.Result, error) {
	w, err := r.plan.workload(phase, r.Settings)
	if err != nil {
		return ycsb.Result{}, err
	}
	r.driver.Progress = func(ycsb.Progress) { tick() }
	return r.driver.Run(ctx, w)
}

// settle returns how long background work went on.
func (r *runner) settle(tick func()) (time.Duration, error) {
	start := time.Now()
	var busyUntil time.Duration
	previous, err := r.device.Read()
	for err == nil && time.Since(start) < busyUntil+settleQuiet {
		if busyUntil > settleLimit {
			return 0, fmt.Errorf("background work, or another user of the device, is still busy after %v", settleLimit)
		}
		time.Sleep(settlePoll)
		tick()
		var now meter.IO
		if now, err = r.device.Read(); r.store.Busy() || now.Since(previous).Bytes() > settleIdleBytes {
			busyUntil = time.Since(start)
		}
		previous = now
	}
	return busyUntil, err
}
