package study

import (
	"path/filepath"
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

	// WaitingOn splits Waiting by volume, if there are several. Pacing belongs to none.
	WaitingOn map[string]ByCause `json:"waiting_on,omitempty"`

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

func (b *ByClass) of(c ratelimit.Class) *float32 {
	return [...]*float32{ratelimit.Foreground: &b.Foreground, ratelimit.Flush: &b.Flush, ratelimit.Compaction: &b.Compaction}[c]
}

// Total returns the sum over all classes.
func (b ByClass) Total() float64 { return float64(b.Foreground + b.Flush + b.Compaction) }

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
				readings = append(readings, read())
				if len(readings) > maxReadings {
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
	rate := func(grown int64) float32 { return float32(float64(grown) / seconds) }
	waiting := func(grown time.Duration) float32 { return float32(grown.Seconds() / seconds) }
	s := Sample{Seconds: float32(r.at.Seconds()), DirtyBytes: r.kernel.dirtyBytes}
	s.Waiting.Pacing = waiting(r.store.Writes.PacingWait - earlier.store.Writes.PacingWait)
	if len(r.store.Volumes) > 1 {
		s.WaitingOn = map[string]ByCause{}
	}
	for i, v := range r.store.Volumes {
		for _, c := range ratelimit.Classes {
			now, before := v.IO.Class(c), earlier.store.Volumes[i].IO.Class(c)
			*s.BytesPerSec.of(c) += rate(now.ReadBytes + now.WriteBytes - before.ReadBytes - before.WriteBytes)
			*s.IOPS.of(c) += rate(now.Ops - before.Ops)
		}
		now, before := v.IO.Total(), earlier.store.Volumes[i].IO.Total()
		w := ByCause{
			IOPS:      waiting(now.IOPSWait - before.IOPSWait),
			Bandwidth: waiting(now.BandwidthWait - before.BandwidthWait),
			Device:    waiting(now.DeviceWait - before.DeviceWait),
		}
		s.Waiting.IOPS += w.IOPS
		s.Waiting.Bandwidth += w.Bandwidth
		s.Waiting.Device += w.Device
		if s.WaitingOn != nil {
			s.WaitingOn[filepath.Base(v.Dir)] = w
		}
	}
	if now, before := r.kernel.stalled, earlier.kernel.stalled; now != nil && before != nil {
		s.IOPressure = new(waiting(*now - *before))
	}
	return s
}
