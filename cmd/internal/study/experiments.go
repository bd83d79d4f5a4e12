package study

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/ycsb"
)

const (
	defaultDataSet = "medium"

	// recordsPerWarmUpRead gives a warm-up about as many reads as the cache holds records.
	recordsPerWarmUpRead = 6
	// mostVolumes is the largest layout's count.
	mostVolumes = 4
)

var (
	dataSets             = []string{"low", "medium", "high"}
	compressions         = []db.Compression{db.NoCompression, db.LZ4, db.ZSTD}
	compressionWorkloads = []string{loadName, "A", "C"}

	layouts = []struct {
		name         string
		extraVolumes int
	}{{"one volume", 0}, {"log split off", 1}, {"four volumes", mostVolumes - 1}}
	volumesWorkloads = []string{insertName, "A"}
)

func (l *lab) plan() (steps []step) {
	plans := map[Experiment]func() []step{Limiter: l.limiterSteps, Compression: l.compressionSteps, Volumes: l.volumesSteps}
	for _, e := range Experiments {
		if slices.Contains(l.Experiments, e) {
			steps = append(steps, plans[e]()...)
		}
	}
	return steps
}

// limiterSteps has each mode load an empty store. The last of those is then
// merged and checkpointed, so that every mode runs A to F on the very same files.
func (l *lab) limiterSteps() []step {
	var loads, workloads []step
	for _, mode := range ratelimit.Modes {
		r := &Run{Name: mode.String(), DataSet: defaultDataSet}
		l.results.Limiter = append(l.results.Limiter, r)
		c, label := config{mode: mode}, "limiter "+r.Name

		loads = append(loads, l.loadStep(label, r, c))
		workloads = append(workloads, l.warmUpStep(label, r, func(ctx context.Context) error { return l.open(ctx, r.Name, c) }))
		for _, name := range ycsb.StandardNames[1:] {
			workloads = append(workloads, l.workloadStep(label, r, l.workload(name, r.DataSet)))
		}
	}
	share := step{"limiter: merging the shared data", "merge", l.loadGuess() / 2, func(ctx context.Context) error {
		return l.store.unmeasured(func() error { return l.shareData(ctx, l.results.Limiter.names()) })
	}}
	return slices.Concat(loads, []step{share}, workloads)
}

// shareData merges the open store, and makes a store of each name from hard links to its tables.
func (l *lab) shareData(ctx context.Context, names []string) error {
	if err := l.store.db.Compact(ctx, nil, nil); err != nil {
		return err
	}
	for _, name := range names {
		root := filepath.Join(l.scratch, name)
		if err := os.Mkdir(root, 0o700); err != nil {
			return err
		}
		if err := l.store.db.Checkpoint(ctx, volumeDir(root, 0)); err != nil {
			return err
		}
	}
	return nil
}

func (l *lab) compressionSteps() (steps []step) {
	for _, dataSet := range dataSets {
		for _, compression := range compressions {
			r := &Run{Name: compression.String(), DataSet: dataSet}
			l.results.Compression = append(l.results.Compression, r)
			label := fmt.Sprintf("compression %s on %s", r.Name, dataSet)

			steps = append(steps, l.loadStep(label, r, config{compression: compression}), l.warmUpStep(label, r, l.merge(r)))
			for _, name := range compressionWorkloads[1:] {
				steps = append(steps, l.workloadStep(label, r, l.workload(name, dataSet)))
			}
		}
	}
	return steps
}

// volumesSteps measures durable writes, which wait for the log while flushes and merges go on.
func (l *lab) volumesSteps() (steps []step) {
	for _, layout := range layouts {
		r := &Run{Name: layout.name, DataSet: defaultDataSet}
		l.results.Volumes = append(l.results.Volumes, r)

		steps = append(steps, l.loadStep(r.Name, r, config{extraVolumes: layout.extraVolumes}), l.warmUpStep(r.Name, r, l.merge(r)))
		for _, name := range volumesWorkloads {
			w := l.workload(name, r.DataSet)
			w.Durable = true
			steps = append(steps, l.workloadStep(r.Name, r, w))
		}
	}
	return steps
}

// merge returns the work of merging the open store fully and noting its size in r.
func (l *lab) merge(r *Run) func(context.Context) error {
	return func(ctx context.Context) error {
		err := l.store.unmeasured(func() error { return l.store.db.Compact(ctx, nil, nil) })
		r.TableBytes = l.store.db.Stats().Tree.TableBytes
		return err
	}
}

func (l *lab) loadStep(label string, r *Run, c config) step {
	return step{label + ": " + loadName, loadName, l.loadGuess(), func(ctx context.Context) error {
		if err := l.open(ctx, "loaded", c); err != nil {
			return err
		}
		return l.measure(ctx, r, l.workload(loadName, r.DataSet))
	}}
}

// warmUpStep calls prepare and then fills the cache, which would take a short workload's whole time.
func (l *lab) warmUpStep(label string, r *Run, prepare func(context.Context) error) step {
	w := l.workload("C", r.DataSet)
	w.Name, w.Operations = "warm-up", l.Records/recordsPerWarmUpRead
	return step{label + ": " + w.Name, w.Name, l.loadGuess() / 2, func(ctx context.Context) error {
		if err := prepare(ctx); err != nil {
			return err
		}
		return l.store.unmeasured(func() error {
			_, err := l.store.driver.Run(ctx, w)
			return err
		})
	}}
}

func (l *lab) workloadStep(label string, r *Run, w ycsb.Workload) step {
	guess := cmp.Or(secondsFor(w.Operations, 2*l.Budget.IOPS), w.Duration) // Half may be cache hits.
	guess = min(guess, cmp.Or(w.Duration, guess))
	return step{label + ": " + w.Name, w.Name, guess, func(ctx context.Context) error { return l.measure(ctx, r, w) }}
}

// loadGuess supposes that compression saves about what merges add.
func (l *lab) loadGuess() time.Duration {
	return secondsFor(l.Records*recordBytes, l.Budget.BytesPerSec)
}

func secondsFor(amount, perSecond int64) time.Duration {
	return time.Duration(float64(amount) / float64(perSecond) * float64(time.Second))
}
