package ratelimit

import "time"

// Stats describes a Limiter at one moment. Its counters only grow.
type Stats struct {
	Mode   Mode   `json:"mode"`
	Budget Budget `json:"budget"` // as stated
	// Effective holds the rates in force, after learning and the margin.
	// A rate that is not limited now is NoLimit.
	Effective Budget `json:"effective"`

	Foreground ClassStats `json:"foreground"`
	Flush      ClassStats `json:"flush"`
	Compaction ClassStats `json:"compaction"`

	// OldestInFlight is the age of the longest request now inside Do, on any share.
	OldestInFlight time.Duration `json:"oldest_in_flight_ns"`
}

// ClassStats counts the requests that were let through. Waits are summed over
// requests, cancelled ones too, so together they can exceed the time elapsed.
type ClassStats struct {
	Requests   int64 `json:"requests"`
	Ops        int64 `json:"ops"` // as billed
	ReadBytes  int64 `json:"read_bytes"`
	WriteBytes int64 `json:"write_bytes"`

	IOPSWait      time.Duration `json:"iops_wait_ns"`      // queued while operations were scarce
	BandwidthWait time.Duration `json:"bandwidth_wait_ns"` // queued while bytes were scarce
	DeviceWait    time.Duration `json:"device_wait_ns"`    // inside the function given to Do
}

// Class returns the counters of c.
func (s Stats) Class(c Class) ClassStats {
	if !c.valid() {
		return ClassStats{}
	}
	return [classes]ClassStats{s.Foreground, s.Flush, s.Compaction}[c]
}

// Total returns the sum over all classes.
func (s Stats) Total() ClassStats {
	total := s.Foreground
	total.add(s.Flush)
	total.add(s.Compaction)
	return total
}

func (c *ClassStats) add(d ClassStats) {
	c.Requests += d.Requests
	c.Ops += d.Ops
	c.ReadBytes += d.ReadBytes
	c.WriteBytes += d.WriteBytes
	c.IOPSWait += d.IOPSWait
	c.BandwidthWait += d.BandwidthWait
	c.DeviceWait += d.DeviceWait
}
