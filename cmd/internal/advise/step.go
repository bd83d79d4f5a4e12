package advise

import "math"

// minLocalDiskBytes is about the smallest disk that an instance comes with.
const minLocalDiskBytes = 70 * gib

// Purchase names a way to serve more reads.
type Purchase string

// The values of NextStep.Cheapest.
const (
	BuyNothing   Purchase = "nothing"
	BuyIOPS      Purchase = "iops"
	BuyMemory    Purchase = "memory"
	BuyLocalDisk Purchase = "local_disk"
)

// NextStep compares three ways to serve twice the reads: a volume that carries
// twice the misses, or a cache that halves them. It is a model, not a measurement.
type NextStep struct {
	Cheapest Purchase `json:"cheapest"`

	IOPS       float64   `json:"iops"` // to add to what is paid for, over all volumes
	IOPSAMonth float64   `json:"iops_monthly_cost"`
	Memory     CacheStep `json:"memory"`     // to add
	LocalDisk  CacheStep `json:"local_disk"` // to cache on
}

// CacheStep is a cache to buy. The low figures assume Zipf's law, and the high ones equally popular keys.
type CacheStep struct {
	Bytes  Interval `json:"bytes"`
	AMonth Interval `json:"monthly_cost"`
}

func compareSteps(l Load, o Options) *NextStep {
	s := new(NextStep)
	s.IOPS, s.IOPSAMonth = volumeStep(l, o)

	// Misses are proportional to data - cache with equally popular keys, and to ln(data / cache) under Zipf's law.
	data, memory := float64(l.DataBytes), float64(l.MemoryBytes)
	cache := Interval{Low: math.Sqrt(data * memory), High: (data + memory) / 2}
	if data <= memory { // and yet reads miss, so the model is off: take the usual step
		cache = Interval{memoryFactor * memory, memoryFactor * memory}
	}
	added := Interval{cache.Low - memory, cache.High - memory}
	s.Memory = CacheStep{Bytes: added, AMonth: added.cost(0, o.Prices.MemoryGiB)}
	// A local disk also holds what the memory does.
	s.LocalDisk = CacheStep{Bytes: cache, AMonth: cache.cost(minLocalDiskBytes, o.Prices.LocalDiskGiB)}

	memoryCost, diskCost := s.Memory.AMonth.middle(), s.LocalDisk.AMonth.middle()
	switch {
	case s.IOPS == 0 && s.IOPSAMonth == 0, l.onlyWarmingUp():
		s.Cheapest = BuyNothing
	case s.IOPSAMonth <= min(memoryCost, diskCost):
		s.Cheapest = BuyIOPS
	case memoryCost <= diskCost:
		s.Cheapest = BuyMemory
	default:
		s.Cheapest = BuyLocalDisk
	}
	return s
}

// volumeStep returns the IOPS that twice the reads need beyond what is paid for, and their cost with any bandwidth.
func volumeStep(l Load, o Options) (iops, cost float64) {
	doubled := l
	doubled.IO.Ops += l.ReadOps
	doubled.IO.ReadBytes += l.ReadBytes
	now, then := l.need(o.Headroom), doubled.need(o.Headroom)
	if l.Budget.IOPS > 0 {
		now.iops = float64(l.Budget.IOPS)
	}
	if l.Budget.BytesPerSec > 0 {
		now.bytesPerSec = float64(l.Budget.BytesPerSec)
	}
	then.iops, then.bytesPerSec = max(then.iops, now.iops), max(then.bytesPerSec, now.bytesPerSec)

	from, to := now.plan(now.fewestVolumes(), o.Prices), then.plan(then.fewestVolumes(), o.Prices)
	volumes := float64(l.readVolumes())
	return volumes * (then.iops - now.iops), volumes * max(0, to.MonthlyCost-from.MonthlyCost)
}

// cost prices an interval of bytes, of which at least leastBytes must be bought.
func (i Interval) cost(leastBytes, perGiB float64) Interval {
	return Interval{max(i.Low, leastBytes) / gib * perGiB, max(i.High, leastBytes) / gib * perGiB}
}

func (i Interval) middle() float64 { return (i.Low + i.High) / 2 }
