package study

import (
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
)

const (
	// sampleInterval shows the bursts of a limiter that refills once a second.
	sampleInterval = 100 * time.Millisecond
	// maxReadings bounds a phase's timeline: past it, the interval doubles.
	maxReadings = 128
)

// Sample describes the time since the sample before it, over all of a store's volumes.
type Sample struct {
	Seconds     float32 `json:"seconds"` // from the start of the phase to the end of the sample
	BytesPerSec ByClass `json:"bytes_per_sec"`
	IOPS        ByClass `json:"iops"`
	Waiting     ByCause `json:"waiting"` // seconds of waiting each second: how many wait at once

	// The whole machine's, where the kernel reports them.
	IOPressure *float32 `json:"io_pressure,omitempty"` // share of the time in which some task waited for I/O
	DirtyBytes *uint64  `json:"dirty_bytes,omitempty"`
}

// ByClass splits I/O by who asked for it.
type ByClass struct {
	Foreground float32 `json:"foreground"`
	Flush      float32 `json:"flush"`
	Compaction float32 `json:"compaction"`
}

// ByCause splits waiting by what was waited for.
type ByCause struct {
	IOPS      float32 `json:"iops"`
	Bandwidth float32 `json:"bandwidth"`
	Device    float32 `json:"device"`
	Pacing    float32 `json:"pacing"`
}

// reading holds the counters at one moment.
type reading struct {
	at     time.Duration
	store  db.Stats
	kernel kernelState
}

// record reads stats until the function that it returns is called for the timeline.
func record(stats func() db.Stats) (stop func() []Sample) {
	start := time.Now()
	read := func() reading { return reading{time.Since(start), stats(), readKernel()} }
	readings := []reading{read()}
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for interval := sampleInterval; ; {
			select {
			case <-time.After(interval):
				if readings = append(readings, read()); len(readings) > maxReadings {
					readings, interval = everyOther(readings), 2*interval
				}
			case <-quit:
				// The last sample takes in what is left; a sliver of its own would show as a spike.
				readings = append(readings[:max(1, len(readings)-1)], read())
				return
			}
		}
	}()
	return func() (samples []Sample) {
		close(quit)
		<-done
		for i, r := range readings[1:] {
			if r.at > readings[i].at {
				samples = append(samples, r.since(readings[i]))
			}
		}
		return samples
	}
}

func everyOther(readings []reading) (kept []reading) {
	for i := 0; i < len(readings); i += 2 {
		kept = append(kept, readings[i])
	}
	return kept
}

func (r reading) since(earlier reading) Sample {
	seconds := (r.at - earlier.at).Seconds()
	rate := func(counter func(ratelimit.Stats) float64) float32 {
		var grown float64
		for i, v := range r.store.Volumes {
			grown += counter(v.IO) - counter(earlier.store.Volumes[i].IO)
		}
		return float32(grown / seconds)
	}
	byClass := func(counter func(ratelimit.ClassStats) int64) ByClass {
		of := func(c ratelimit.Class) float32 {
			return rate(func(s ratelimit.Stats) float64 { return float64(counter(s.Class(c))) })
		}
		return ByClass{of(ratelimit.Foreground), of(ratelimit.Flush), of(ratelimit.Compaction)}
	}
	s := Sample{
		Seconds:     float32(r.at.Seconds()),
		BytesPerSec: byClass(func(c ratelimit.ClassStats) int64 { return c.ReadBytes + c.WriteBytes }),
		IOPS:        byClass(func(c ratelimit.ClassStats) int64 { return c.Ops }),
		Waiting: ByCause{
			IOPS:      rate(func(s ratelimit.Stats) float64 { return s.Total().IOPSWait.Seconds() }),
			Bandwidth: rate(func(s ratelimit.Stats) float64 { return s.Total().BandwidthWait.Seconds() }),
			Device:    rate(func(s ratelimit.Stats) float64 { return s.Total().DeviceWait.Seconds() }),
			Pacing:    float32((r.store.Writes.PacingWait - earlier.store.Writes.PacingWait).Seconds() / seconds),
		},
		DirtyBytes: r.kernel.dirtyBytes,
	}
	if now, before := r.kernel.stalled, earlier.kernel.stalled; now != nil && before != nil {
		s.IOPressure = new(float32((*now - *before).Seconds() / seconds))
	}
	return s
}
