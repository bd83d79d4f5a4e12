package probe

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/internal/alarm"
	"github.com/sluice/sluice/vfs"
)

const (
	// DefaultWriteLimit lets every short test run to its end on a baseline gp3 volume.
	DefaultWriteLimit = 4 << 30
	// MinWriteLimit leaves each test some requests after the scratch file is filled.
	MinWriteLimit = 512 << 20

	// FullSteps is the number of calls that RunFull makes to its Progress.
	FullSteps = Steps + 6

	// testTime is the least that a short test runs.
	testTime = 500 * time.Millisecond
	// pacedTime is the least that a test of the latency's tail runs.
	pacedTime = 2 * time.Second
	// maxTestBytes bounds a short test's writes, so that a high limit goes to the sustained one.
	maxTestBytes = 8 << 30

	latencyLoad = 0.5 // of the budget: far enough below it to show the device alone
	burstLoad   = 0.9 // of the budget: only the bursts, not the load, can cause throttling
	mixBytes    = 128 << 10
	deepQueue   = 64

	sustainedWriters = 4
	sustainedPasses  = 3  // over the file, enough to use up a flash device's spare blocks
	sustainedPoints  = 40 // on the chart, at most
)

// The settings that the experiments step through.
var (
	latencySizes  = []int{4 << 10, 16 << 10, 64 << 10, 256 << 10}
	latencyDepths = []int{1, 4, 16}
	patternSizes  = []int{4 << 10, 32 << 10, 256 << 10}
	patternDepths = []int{1, 8, 32}
	writePercents = []int{0, 25, 50, 75, 100}
	loadPercents  = []int{50, 80, 95, 110, 125}
	burstMillis   = []int{4000, 2000, 1000, 500, 200, 100, 50, 20, 10, 5}
)

// Full is a Result and the six experiments.
type Full struct {
	Result
	Latency      []Test    `json:"latency"`
	Sustained    Sustained `json:"sustained"`
	Pattern      []Test    `json:"pattern"`
	Mix          []Test    `json:"mix"`
	Overload     []Test    `json:"overload"`
	Refill       []Test    `json:"refill"`
	WrittenBytes int64     `json:"written_bytes"`
}

// Test is one setting of an experiment and its outcome.
type Test struct {
	Bytes        int  `json:"bytes"`
	Depth        int  `json:"depth"`
	WritePercent int  `json:"write_percent"`
	Sequential   bool `json:"sequential"`
	LoadPercent  int  `json:"load_percent,omitempty"` // of the measured rate, in Overload
	IntervalMs   int  `json:"interval_ms,omitempty"`  // between bursts, in Refill

	PerSec   float64 `json:"requests_per_sec"`
	Latency  Latency `json:"latency"`
	CutShort bool    `json:"cut_short"` // by the write limit
}

// Sustained is the rate of random writes over time.
type Sustained struct {
	Seconds      []float64 `json:"seconds"` // the end of each span
	BytesPerSec  []float64 `json:"bytes_per_sec"`
	WrittenBytes int64     `json:"written_bytes"`
	FreeBytes    int64     `json:"free_bytes"` // on the volume, before the test
}

// RunFull is Run followed by the six experiments, which take a few minutes.
// It writes at most writeLimit bytes in all. The sustained writes take whatever
// the other experiments leave, over a file of up to half the free space.
func RunFull(ctx context.Context, fs vfs.FS, dir string, writeLimit int64, progress Progress) (f Full, err error) {
	if writeLimit < MinWriteLimit {
		return f, fmt.Errorf("the experiments need a write limit of at least %s", humanize.IBytes(MinWriteLimit))
	}
	err = withScratch(ctx, fs, dir, func(s *scratch) error {
		if f.Result, err = s.measure(ctx, progress); err != nil {
			return err
		}
		f.plan()
		// A quarter of the limit is kept for the sustained writes.
		l := lab{scratch: s, found: f.Result, writeLimit: writeLimit / 4 * 3}
		for _, t := range slices.Concat(f.Latency, f.Pattern, f.Mix) {
			l.appetiteLeft += l.appetite(t)
		}
		for _, e := range []struct {
			name  string
			tests []Test
			run   func(context.Context, *Test) error
		}{
			{"latency by size and depth", f.Latency, l.latency},
			{"random against sequential writes", f.Pattern, l.throughput},
			{"read-write mix", f.Mix, l.throughput},
			{"oversubscription", f.Overload, l.oversubscribe},
			{"refill interval", f.Refill, l.burst},
		} {
			progress(e.name)
			for i := range e.tests {
				if err := e.run(ctx, &e.tests[i]); err != nil {
					return fmt.Errorf("%s: %w", e.name, err)
				}
			}
		}
		progress("sustained writes")
		free, err := fs.FreeBytes(ctx, dir)
		if err != nil {
			return err
		}
		f.Sustained, err = l.sustain(ctx, writeLimit-s.written, free)
		f.WrittenBytes = s.written
		return err
	})
	return f, err
}

// plan lists the tests. Small requests come first, so that the large ones
// inherit the share of the write limit that those leave unused.
func (f *Full) plan() {
	grid := func(sizes, depths, writePercents []int) (tests []Test) {
		for _, size := range sizes {
			for _, depth := range depths {
				for _, writes := range writePercents {
					tests = append(tests,
						Test{Bytes: size, Depth: depth, WritePercent: writes},
						Test{Bytes: size, Depth: depth, WritePercent: writes, Sequential: true})
				}
			}
		}
		return tests
	}
	f.Latency = grid(latencySizes, latencyDepths, []int{0, 100})
	f.Pattern = grid(patternSizes, patternDepths, []int{100})
	for _, size := range []int{pageBytes, mixBytes} {
		for _, writes := range writePercents {
			f.Mix = append(f.Mix, Test{Bytes: size, Depth: deepQueue, WritePercent: writes})
		}
	}
	for _, size := range []int{pageBytes, largeBytes} {
		for _, load := range loadPercents {
			f.Overload = append(f.Overload, Test{Bytes: size, Depth: deepQueue, LoadPercent: load})
		}
	}
	for _, ms := range burstMillis {
		f.Refill = append(f.Refill, Test{Bytes: pageBytes, Depth: deepQueue, IntervalMs: ms})
	}
}

// A lab runs experiments on a volume whose limits are known.
type lab struct {
	*scratch
	found        Result
	writeLimit   int64 // on scratch.written
	appetiteLeft int64 // of the tests that share what is left of it
}

func (l *lab) window() time.Duration { return seconds(l.found.WindowMs / 1000) }

// capacity returns how many requests of a size the volume takes a second.
func (l *lab) capacity(bytes int) float64 {
	opBytes := cmp.Or(l.found.OpBytes, largeBytes)
	ops := (bytes + opBytes - 1) / opBytes
	return min(float64(l.found.IOPS)/float64(ops), float64(l.found.BytesPerSec)/float64(bytes))
}

// appetite is t's weight in sharing the write limit: the most that it could write in a second.
func (l *lab) appetite(t Test) int64 {
	perSec := l.capacity(t.Bytes) * float64(t.Bytes*t.WritePercent) / 100
	if t.Bytes == pageBytes {
		perSec *= 3 // It also writes while warming up, and so meets up to three windows.
	}
	return int64(perSec)
}

func (t *Test) job(duration time.Duration) job {
	return job{bytes: t.Bytes, depth: t.Depth, writePercent: t.WritePercent, sequential: t.Sequential, duration: duration}
}

// record runs j within its share of the write limit, and fills in t's outcome.
// The rate leaves out the warmUp at the start.
func (l *lab) record(ctx context.Context, t *Test, j job, warmUp time.Duration) error {
	if j.writePercent > 0 {
		share := float64(l.writeLimit-l.written) * float64(l.appetite(*t)) / float64(l.appetiteLeft)
		l.appetiteLeft -= l.appetite(*t)
		j.maxRequests = max(1, int64(min(share, maxTestBytes))/int64(j.bytes)*100/int64(j.writePercent))
	}
	samples, err := l.run(ctx, j)
	if err != nil {
		return err
	}
	if len(samples) == 0 {
		return fmt.Errorf("the probe did not get to run for %v; the machine is too busy", j.duration)
	}
	t.CutShort = int64(len(samples)) == j.maxRequests
	t.Latency = samples.latency()
	t.PerSec = samples.rate(warmUp, j.duration)
	if t.CutShort {
		t.PerSec = float64(len(samples)) / samples.end().Seconds()
	}
	return nil
}

// latency sends a queue's worth of requests at a time, well within the budget.
func (l *lab) latency(ctx context.Context, t *Test) error {
	return l.record(ctx, t, t.job(testTime).paced(latencyLoad*l.capacity(t.Bytes), int64(t.Depth)), 0)
}

// throughput counts over whole windows, after one that spends the saved credit.
// Large writes would spend the write limit too, so reads stand in for them there.
func (l *lab) throughput(ctx context.Context, t *Test) error {
	warmUp := l.window()
	if warmUp > 0 && t.Bytes > pageBytes {
		if _, err := l.run(ctx, job{bytes: t.Bytes, depth: t.Depth, duration: warmUp}); err != nil {
			return err
		}
		warmUp = 0
	}
	return l.record(ctx, t, t.job(warmUp+wholePeriods(testTime, l.window())), warmUp)
}

// oversubscribe offers an even load, below or above the budget.
func (l *lab) oversubscribe(ctx context.Context, t *Test) error {
	perSec := l.capacity(t.Bytes) * float64(t.LoadPercent) / 100
	return l.afterRest(ctx, t, t.job(max(pacedTime, 3*l.window())).paced(perSec, 1))
}

// burst sends each interval's share of the load at once.
func (l *lab) burst(ctx context.Context, t *Test) error {
	interval := time.Duration(t.IntervalMs) * time.Millisecond
	perSec := burstLoad * l.capacity(t.Bytes)
	j := t.job(max(pacedTime, 2*interval, 2*l.window()))
	return l.afterRest(ctx, t, j.paced(perSec, max(1, int64(perSec*interval.Seconds()))))
}

func (l *lab) afterRest(ctx context.Context, t *Test, j job) error {
	if err := alarm.Sleep(ctx, l.window()); err != nil {
		return err
	}
	return l.record(ctx, t, j, 0)
}

// sustain writes the given number of bytes at random, as fast as the volume takes them.
func (l *lab) sustain(ctx context.Context, bytes, free int64) (Sustained, error) {
	l.bytes = max(l.bytes, min(bytes/sustainedPasses, free/2))
	if err := l.file.Allocate(ctx, l.bytes); err != nil {
		return Sustained{}, err
	}
	t, err := l.run(ctx, job{bytes: largeBytes, depth: sustainedWriters, writePercent: 100, maxRequests: bytes / largeBytes})
	if err != nil {
		return Sustained{}, err
	}
	s := Sustained{WrittenBytes: int64(len(t)) * largeBytes, FreeBytes: free}
	span := wholePeriods(max(testTime, t.end()/sustainedPoints), l.window())
	// The first window is left out: it holds credit saved before the test.
	for from := l.window(); from+span <= t.end(); from += span {
		s.Seconds = append(s.Seconds, (from + span).Seconds())
		s.BytesPerSec = append(s.BytesPerSec, t.rate(from, from+span)*largeBytes)
	}
	return s, nil
}
