package calls

import (
	"errors"
	"runtime"
	"time"

	"github.com/sluice/sluice/bench/meter"
)

// A Cell is what one call cost on one store. All but the peak are totals over Ops.
type Cell struct {
	Name         string        `json:"name"`
	Unit         string        `json:"unit"` // what Ops counts
	Ops          int64         `json:"ops"`
	Elapsed      time.Duration `json:"elapsed_ns"`
	CPUTime      time.Duration `json:"cpu_time_ns"`
	DeviceOps    int64         `json:"device_ops"`
	DeviceBytes  int64         `json:"device_bytes"`
	Allocations  int64         `json:"allocations"` // on Go's heap
	PeakRSSBytes int64         `json:"peak_rss_bytes"`
}

func (c Cell) rate() float64 { return float64(c.Ops) / c.Elapsed.Seconds() }

func (c Cell) perOp(total int64) float64 { return float64(total) / float64(c.Ops) }

func (c Cell) microsPerOp(total time.Duration) float64 {
	return c.perOp(int64(total)) / float64(time.Microsecond)
}

func (c *Cell) add(ops int, elapsed time.Duration, before, after meters) {
	io := after.io.Since(before.io)
	c.Ops += int64(ops)
	c.Elapsed += elapsed
	c.CPUTime += after.cpuTime - before.cpuTime
	c.DeviceOps += io.BilledOps
	c.DeviceBytes += io.Bytes()
	c.Allocations += after.allocations - before.allocations
	c.PeakRSSBytes = max(c.PeakRSSBytes, after.peakRSSBytes)
}

// meters are the counters of the process and the device at one moment.
type meters struct {
	io           meter.IO
	cpuTime      time.Duration
	allocations  int64
	peakRSSBytes int64
}

func readMeters(device meter.Device) (meters, error) {
	var heap runtime.MemStats
	runtime.ReadMemStats(&heap)
	cpuTime, cpuErr := meter.CPUTime()
	io, ioErr := device.Read()
	peak, peakErr := meter.PeakRSS()
	return meters{io, cpuTime, int64(heap.Mallocs), peak}, errors.Join(cpuErr, ioErr, peakErr)
}
