package study

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/ycsb"
)

// step is one piece of an experiment.
type step struct {
	label string
	kind  string        // steps of one kind take about as long as each other
	guess time.Duration // how long, until one of them has finished
	do    func(context.Context) error
}

// lab is what the steps of a study share.
type lab struct {
	Settings
	results  *Results
	save     func(*Results) error
	scratch  string
	store    *store                 // the one that is open, if any
	progress func(fraction float64) // of the running step
}

// Measure runs a study. It calls progress a few times a second, and save with the
// results so far after each phase. However it ends, it removes its stores.
func Measure(ctx context.Context, s Settings, progress func(Progress), save func(*Results) error) (*Results, error) {
	l := &lab{Settings: s, save: save, results: &Results{Version: resultsVersion, Settings: s, Machine: thisMachine(), Started: time.Now()}}
	err := s.Validate()
	if err == nil {
		err = checkSpace(ctx, s)
	}
	if err == nil {
		l.scratch, err = os.MkdirTemp(s.Dir, "sluice-scratch-")
	}
	if err != nil {
		return nil, err
	}
	err = l.run(ctx, l.plan(), progress)
	if err := errors.Join(err, l.store.discard(), os.RemoveAll(l.scratch)); err != nil {
		return nil, err
	}
	l.results.Findings = l.results.judge()
	return l.results, nil
}

// checkSpace fails at once where the study would otherwise fail hours in.
func checkSpace(ctx context.Context, s Settings) error {
	free, err := vfs.OS().FreeBytes(ctx, s.Dir)
	if err != nil {
		return err
	}
	if need := s.spaceNeeded(); need > float64(free) {
		return fmt.Errorf("%s has %s free, and the study needs %s", s.Dir, humanize.Bytes(uint64(free)), humanize.SIWithDigits(need, 1, "B"))
	}
	return nil
}

func (l *lab) run(ctx context.Context, steps []step, progress func(Progress)) error {
	f := forecast{steps: steps}
	for i, s := range steps {
		start := time.Now()
		l.progress = func(fraction float64) {
			progress(Progress{i + 1, len(steps), s.label, time.Since(l.results.Started), f.left(time.Since(start), fraction)})
		}
		l.progress(0)
		if err := s.do(ctx); err != nil {
			return fmt.Errorf("%s: %w", s.label, err)
		}
		f.took = append(f.took, time.Since(start))
	}
	return nil
}

// open discards the open store, and opens or creates the one called name.
func (l *lab) open(ctx context.Context, name string, c config) (err error) {
	if err := l.store.discard(); err != nil {
		return err
	}
	runtime.GC() // The next store should not pay for collecting the last.
	if l.store, err = openStore(ctx, l.Settings, filepath.Join(l.scratch, name), c); err != nil {
		return err
	}
	l.store.driver.Progress = func(p ycsb.Progress) { l.progress(p.Fraction) }
	return nil
}

// measure runs w on the open store, and adds it to r.
func (l *lab) measure(ctx context.Context, r *Run, w ycsb.Workload) error {
	phase, err := l.store.measure(ctx, w)
	if err != nil {
		return err
	}
	r.Phases, l.results.Elapsed = append(r.Phases, phase), time.Since(l.results.Started)
	l.results.DirectIO = l.store.db.Stats().Volumes[0].DirectIO // not known until a file has been opened
	l.results.Cautions = l.results.cautions()
	return l.save(l.results)
}
