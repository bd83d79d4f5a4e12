package advise

import "math"

const (
	// memoryFactor is the step of memory that is estimated.
	memoryFactor = 2
	// warmUpReads is how often a cache may read all of the data while it fills, since its reads overlap.
	warmUpReads = 2

	memoryAssumption = "Memory serves as cache and holds data as densely as the volume does. " +
		"The low figure assumes that all keys are read equally often, the high one that their popularity follows Zipf's law."
	coldAssumption = "The data fits in the memory and little of it was read twice, so reads miss because the caches are cold and not because they are small."
)

// MemoryEstimate is a model's guess at what more memory would save. It is not a measurement.
type MemoryEstimate struct {
	FromBytes   int64    `json:"from_bytes"`
	ToBytes     int64    `json:"to_bytes"`
	SavedIOPS   Interval `json:"saved_iops"`
	SavedAMonth Interval `json:"saved_monthly_cost"` // on the recommended volume; the memory's own price is not counted
	Assumption  string   `json:"assumption"`
}

// Interval is a low and a high estimate.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

func estimateMemory(l Load, p Plan, o Options) *MemoryEstimate {
	e := &MemoryEstimate{FromBytes: l.MemoryBytes, ToBytes: memoryFactor * l.MemoryBytes, Assumption: memoryAssumption}
	if l.onlyWarmingUp() {
		e.Assumption = coldAssumption
		return e
	}
	spared := sparedMisses(float64(l.DataBytes) / float64(l.MemoryBytes))
	readIOPS := float64(l.ReadOps) / l.Elapsed.Seconds()
	e.SavedIOPS = Interval{spared.Low * readIOPS, spared.High * readIOPS}

	saving := func(iops float64) float64 {
		fewer := l.need(o.Headroom)
		fewer.iops -= iops / (1 - o.Headroom)
		return p.MonthlyCost - fewer.plan(p.Volumes, o.Prices).MonthlyCost
	}
	e.SavedAMonth = Interval{saving(e.SavedIOPS.Low), saving(e.SavedIOPS.High)}
	return e
}

// onlyWarmingUp reports whether the misses are those of filling a cache that is large enough.
// How full the memory is does not tell: a delete or a large batch empties it for a moment.
func (l Load) onlyWarmingUp() bool {
	fits := l.DataBytes <= l.MemoryBytes
	return fits && l.ReadBytes*l.readVolumes() <= warmUpReads*l.DataBytes
}

func (l Load) readVolumes() int64 { return int64(max(1, l.ReadVolumes)) }

// sparedMisses returns the share of today's misses that memoryFactor times the
// memory would spare, for data that is ratio times the memory. With equally
// popular keys misses are proportional to 1 - 1/ratio, and under Zipf's law to ln(ratio).
func sparedMisses(ratio float64) Interval {
	if ratio <= memoryFactor {
		return Interval{1, 1}
	}
	return Interval{Low: (memoryFactor - 1) / (ratio - 1), High: math.Log(memoryFactor) / math.Log(ratio)}
}
