package probe

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/sluice/sluice/internal/alarm"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs"
)

const (
	pageBytes  = vfs.SectorBytes
	largeBytes = vfs.MaxRequestBytes
	// minReadBytes is the smallest request that any block device takes.
	minReadBytes = 512
	// giantBytes is the largest operation size that the probe can tell.
	giantBytes = 1 << 20

	// smallDepth is as deep a queue as providers ask for to reach their figures.
	// It also keeps the volume busy while the scheduler holds the probe up.
	smallDepth = 256
	// largeFlightBytes does the same for bandwidth.
	largeFlightBytes = 16 << 20

	// restTime lets a volume refill between overloads.
	restTime = 1500 * time.Millisecond

	// Base latency is the median of latencyRequests, sent too slowly to meet any budget.
	latencyRequests = 100
	latencyPerSec   = 100

	// pulseInterval is how often the probe notes that it is running.
	pulseInterval = 2 * time.Millisecond

	// sameRate is the ratio within which two rates are held to be one limit.
	sameRate = 0.95
	// mixedLoad is the share of the bandwidth that the operation-size test may use.
	mixedLoad = 0.85
	// maxGiantEvery keeps one more operation a giant above the error of a rate.
	maxGiantEvery = 1000
)

// Result is what the probe found. A rate without its Limited flag is the most
// that the device and this machine delivered, not a budget.
type Result struct {
	BytesPerSec      int64            `json:"bytes_per_sec"`
	BandwidthLimited bool             `json:"bandwidth_limited"`
	IOPS             int64            `json:"iops"`
	IOPSLimited      bool             `json:"iops_limited"`
	OpBytes          int              `json:"op_bytes"`  // 0 if it could not be told
	WindowMs         float64          `json:"window_ms"` // 0 if no limit showed
	ReadLatencyMs    float64          `json:"read_latency_ms"`
	WriteLatencyMs   float64          `json:"write_latency_ms"`
	Budget           ratelimit.Budget `json:"budget"` // to give to a store on this volume
	Notes            []string         `json:"notes"`
}

// Limited reports whether the probe saw any limit.
func (r Result) Limited() bool { return r.BandwidthLimited || r.IOPSLimited }

// Progress is called with the name of each step as it begins.
type Progress func(step string)

// Steps is the number of calls that Run makes to its Progress.
const Steps = 4

// Run measures the volume under dir. It takes about a minute, in which it uses
// the volume's whole budget, and writes about 128 MiB to a file that it removes.
func Run(ctx context.Context, fs vfs.FS, dir string, progress Progress) (r Result, err error) {
	err = withScratch(ctx, fs, dir, func(s *scratch) error {
		r, err = s.measure(ctx, progress)
		return err
	})
	return r, err
}

func (s *scratch) measure(ctx context.Context, progress Progress) (r Result, err error) {
	progress("base latency")
	if r.ReadLatencyMs, err = s.baseLatency(ctx, 0); err != nil {
		return r, err
	}
	if r.WriteLatencyMs, err = s.baseLatency(ctx, 100); err != nil {
		return r, err
	}

	progress("IOPS")
	smallJob := job{bytes: max(minReadBytes, s.file.ReadAlign()), depth: smallDepth}
	small, err := s.overload(ctx, smallJob)
	if err != nil {
		return r, err
	}

	progress("bandwidth")
	size := largeBytes
	large, err := s.overload(ctx, largeJob(size))
	if err == nil && large.perSec > sameRate*small.perSec { // Operations ran out first.
		size = giantBytes
		large, err = s.overload(ctx, largeJob(size))
	}
	if err != nil {
		return r, err
	}
	bandwidth := large.perSec * float64(size)

	r.BytesPerSec, r.BandwidthLimited = int64(math.Round(bandwidth)), large.window > 0
	r.IOPS = int64(math.Round(small.perSec))
	r.IOPSLimited = small.window > 0 && small.perSec*float64(smallJob.bytes) < sameRate*bandwidth
	r.WindowMs = milliseconds(large.window)
	if small.window > 0 { // Small requests draw the finer picture.
		r.WindowMs = milliseconds(small.window)
	}

	progress("operation size")
	if r.IOPSLimited {
		if r.OpBytes, err = s.opBytes(ctx, smallJob, small, bandwidth); err != nil {
			return r, err
		}
	}
	r.Budget = r.budget()
	r.Notes = r.notes(small, large)
	return r, nil
}

func largeJob(bytes int) job { return job{bytes: bytes, depth: largeFlightBytes / bytes} }

func (s *scratch) baseLatency(ctx context.Context, writePercent int) (ms float64, err error) {
	j := job{bytes: pageBytes, depth: 1, writePercent: writePercent, maxRequests: latencyRequests}
	t, err := s.run(ctx, j.paced(latencyPerSec, 1))
	if err != nil {
		return 0, err
	}
	return t.latency().MedianMs, nil
}

// overload rests the volume, and then finds what it sustains of j.
func (s *scratch) overload(ctx context.Context, j job) (plateau, error) {
	if err := alarm.Sleep(ctx, restTime); err != nil {
		return plateau{}, err
	}
	stop := takePulse()
	t, err := s.saturate(ctx, j)
	pulse := stop()
	if err != nil {
		return plateau{}, err
	}
	return findPlateau(t, pulse), nil
}

// saturate runs j for overloadTime.
func (s *scratch) saturate(ctx context.Context, j job) (trace, error) {
	j.duration = overloadTime
	t, err := s.run(ctx, j)
	if err == nil && t.rate(settleTime, overloadTime) == 0 {
		err = errors.New("the volume stopped answering during the measurement; run the probe again")
	}
	return t, err
}

// opBytes mixes giant reads into smallJob, and infers from the drop in its rate
// how many operations a giant is billed as. It returns 0 if the bandwidth leaves
// room for too few giants to show.
func (s *scratch) opBytes(ctx context.Context, smallJob job, small plateau, bandwidth float64) (int, error) {
	spare := mixedLoad*bandwidth - small.perSec*float64(smallJob.bytes)
	every := math.Ceil(small.perSec * giantBytes / spare)
	if spare <= 0 || every > maxGiantEvery {
		return 0, nil
	}
	smallJob.giantEvery = int64(every)
	t, err := s.saturate(ctx, smallJob)
	if err != nil {
		return 0, err
	}
	opsPerGiant := 1 + every*(small.perSec/steadyRate(t, small.period).perSec-1)
	halvings := int(math.Round(math.Log2(max(1, opsPerGiant))))
	return max(pageBytes, giantBytes>>halvings), nil
}

// takePulse notes when this process runs, until stop is called.
func takePulse() (stop func() trace) {
	quit, result := make(chan struct{}), make(chan trace)
	go func() {
		var pulse trace
		start, ticker := time.Now(), time.NewTicker(pulseInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				pulse = append(pulse, sample{done: time.Since(start)})
			case <-quit:
				result <- pulse
				return
			}
		}
	}()
	return func() trace {
		close(quit)
		return <-result
	}
}

// budget leaves a rate that showed no limit for the store to learn.
func (r Result) budget() ratelimit.Budget {
	if !r.Limited() {
		return ratelimit.Unlimited
	}
	var b ratelimit.Budget
	if r.BandwidthLimited {
		b.BytesPerSec = threeDigits(r.BytesPerSec)
	}
	if r.IOPSLimited {
		b.IOPS = threeDigits(r.IOPS)
	}
	if r.OpBytes < largeBytes { // A store sends nothing larger, so only a smaller size matters.
		b.OpBytes = r.OpBytes
	}
	return b
}

// threeDigits rounds n to the precision of the measurement.
func threeDigits(n int64) int64 {
	unit := int64(1)
	for n/unit >= 1000 {
		unit *= 10
	}
	return (n + unit/2) / unit * unit
}

func (r Result) notes(small, large plateau) []string {
	var notes []string
	note := func(applies bool, format string, args ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	note(!r.Limited(), "This device has no limit that the probe can see: the rates are the most that it and this machine delivered.")
	note(r.Limited() && !r.IOPSLimited, "No IOPS limit showed at the rate that the probe reached, so the budget leaves it to be learned.")
	note(r.Limited() && !r.BandwidthLimited, "No bandwidth limit showed at the rate that the probe reached, so the budget leaves it to be learned.")
	note(r.Limited() && r.OpBytes == 0, "The operation size could not be told; the budget assumes %d KiB.", largeBytes>>10)
	note(r.OpBytes > 0 && sameRate*float64(r.IOPS)*float64(r.OpBytes) < float64(r.BytesPerSec),
		"Operations run out first at every request size, so the bandwidth paid for may be higher than the figure shown.")
	note(small.paused || large.paused, "The probe itself was paused at regular intervals, as under a processor quota. That can hide a limit: run it without the quota.")
	note(r.IOPSLimited && !small.exact || r.BandwidthLimited && !large.exact,
		"The rates varied during the measurement and may be too low. Run the probe again while the volume and the processors are idle.")
	note(true, "Burst credits can outlast the probe. If the volume or the instance has them, use the provider's sustained figures.")
	return notes
}
