package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/bench/engine"
	"github.com/sluice/sluice/bench/meter"
	"github.com/sluice/sluice/bench/report"
	"github.com/sluice/sluice/bench/result"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs/emulate"
	"github.com/sluice/sluice/ycsb"
)

// runFlags are the flags of "bench run". A zero value leaves the choice to the plan.
type runFlags struct {
	dir, out, profileDir string
	engines, phases      []string
	seconds              float64
	records, rate        int64
	threads              int
	memory, budget       string
	emulate              string // the profile of a volume to emulate in the process
}

// run takes the chosen engines through the named runs. An engine that fails does not stop the others.
func (f runFlags) run(ctx context.Context, names []string, out io.Writer) error {
	engines := map[string][]engine.Engine{} // of each run
	for _, name := range names {            // a misspelt name should not come to light an hour in
		p, err := findPlan(name)
		if err != nil {
			return err
		}
		if engines[name], err = p.selectEngines(f.engines); err != nil {
			return err
		}
		if err := f.checkEmulation(p, engines[name]); err != nil {
			return err
		}
	}
	for _, dir := range []string{f.out, cmp.Or(f.profileDir, f.out)} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	var failures error
	for _, name := range names {
		j, err := f.job(name)
		if err != nil {
			return errors.Join(failures, err)
		}
		if _, err := fmt.Fprintf(out, "%s: %s\n%s\n", name, report.Describe(j.Settings), report.ProgressHeader()); err != nil {
			return err
		}
		for _, e := range engines[name] {
			trial, err := runTrial(ctx, j, e, out)
			if ctx.Err() != nil {
				return errors.New("interrupted")
			}
			if err != nil {
				trial.Error = err.Error()
				failures = errors.Join(failures, fmt.Errorf("%s, %s: %w", name, e.Name, err))
			}
			if err := trial.Save(f.out); err != nil {
				return errors.Join(failures, err)
			}
		}
	}
	return failures
}

func (f runFlags) checkEmulation(p plan, engines []engine.Engine) error {
	if f.emulate == "" {
		return nil
	}
	if p.pageCache {
		return fmt.Errorf("--emulate has no page cache, which %s needs: use a real volume, or volume/volume", p.name)
	}
	for _, e := range engines {
		if !e.Emulable() {
			return fmt.Errorf("--emulate cannot meter %s: give --engines sluice,pebble", e.Name)
		}
	}
	return nil
}

// job returns what every engine does in the named run.
func (f runFlags) job(name string) (job, error) {
	p, err := findPlan(name)
	if err != nil {
		return job{}, err
	}
	j := job{Run: name, Dir: f.dir, Phases: p.phases, ProfileDir: f.profileDir, StoreEach: p.shapes}
	if len(f.phases) > 0 {
		if j.Phases, err = p.parsePhases(f.phases); err != nil {
			return job{}, err
		}
	}
	if j.Settings, err = f.settings(p); err != nil {
		return job{}, err
	}
	if err := f.chooseVolume(p, &j); err != nil {
		return job{}, err
	}
	for _, phase := range j.Phases {
		if phase == settle || p.shapes {
			continue
		}
		if _, err := p.workload(phase, j.Settings); err != nil {
			return job{}, err
		}
	}
	return j, nil
}

func (f runFlags) settings(p plan) (s result.Settings, err error) {
	if !(f.seconds >= 0) || f.records < 0 || f.threads < 0 || f.rate < 0 {
		return s, errors.New("--seconds, --records, --threads and --rate must be positive")
	}
	s.Threads = cmp.Or(f.threads, p.threads, ycsb.DefaultThreads)
	s.PhaseTime = time.Duration(cmp.Or(f.seconds, p.seconds, standardSeconds) * float64(time.Second))
	s.PageCache = p.pageCache
	memory, err := humanize.ParseBytes(cmp.Or(f.memory, p.memory, standardMemory))
	if err != nil || memory < minMemoryBytes {
		return s, fmt.Errorf("--memory is %q: want a size of %s or more", f.memory, humanize.IBytes(minMemoryBytes))
	}
	s.MemoryBytes = int64(memory)
	if p.shapes && f.records == 0 {
		s.StoreBytes = shapeStoreTimes * s.MemoryBytes
	} else {
		s.Records = cmp.Or(f.records, p.records, standardRecords)
	}
	if p.fixedLoad {
		if s.Rate = f.rate; s.Rate == 0 {
			s.Rate, err = fixedLoadRate(f.out)
		}
	}
	return s, err
}

// chooseVolume sets j's device, and the budget that the engines are told.
func (f runFlags) chooseVolume(p plan, j *job) error {
	device, err := meter.FindDevice(f.dir)
	if err != nil {
		return err
	}
	j.Settings.Device = device.Source
	budget := cmp.Or(p.budget, "pl0")
	switch {
	case f.emulate != "":
		profile, err := emulate.ParseProfile(f.emulate)
		if err != nil {
			return fmt.Errorf("--emulate: %w", err)
		}
		j.Emulate, j.Settings.Device, budget = &profile, meter.InProcess, profile.Budget().String()
	case device.Source != meter.Emulated:
		budget = cmp.Or(p.budget, "auto")
	}
	if j.Settings.Budget, err = ratelimit.Parse(cmp.Or(f.budget, budget)); err != nil {
		return fmt.Errorf("--budget: %w", err)
	}
	return nil
}

// minMemoryBytes leaves every peer a memtable that it accepts.
const minMemoryBytes = 32 << 20

// fixedLoadRate takes the offered load from the standard run saved in dir.
func fixedLoadRate(dir string) (int64, error) {
	trials, err := result.Load(dir, "standard")
	if err != nil {
		return 0, err
	}
	var best float64
	for _, t := range trials {
		if a, ok := t.Phase("A"); ok && t.Family != engine.Sluice {
			best = max(best, a.YCSB.OpsPerSec)
		}
	}
	if best == 0 {
		return 0, fmt.Errorf("fixed-load needs --rate, or a peer's standard run in %s", dir)
	}
	return int64(best * fixedLoadShare), nil
}
