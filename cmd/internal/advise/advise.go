package advise

import (
	"errors"
	"math"
	"time"

	"github.com/sluice/sluice/ratelimit"
)

const (
	// DefaultHeadroom matches what AWS promises: 90% of the provisioned rate.
	DefaultHeadroom = 0.1

	// spaceFactor leaves room for overwritten data and for a merge's output beside its input.
	spaceFactor = 1.5

	// saturated is the share of a budget from which it held the load back.
	// The paper's limiter modes stop at 90%.
	saturated = 0.85
	// oftenQueued is how many requests must be waiting, on average, for a load
	// that is below its budget to count as held back at times.
	oftenQueued = 0.5
)

// A Load is what a store asked of one volume over some time.
type Load struct {
	Name    string
	Elapsed time.Duration
	Budget  ratelimit.Budget // as paid for; a rate that is not positive is unknown
	Learned bool             // Budget is what the limiter learned, and so a little low
	IO      ratelimit.ClassStats
	// The part of IO that served reads, which a cache could spare.
	ReadOps, ReadBytes int64
	// Leftover is the part of IO that was merges while nothing was written. They
	// finish earlier work with budget that is spare, and the load does not need them.
	Leftover ratelimit.ClassStats

	UsedBytes, FreeBytes int64 // FreeBytes is 0 if unknown

	// Of the whole store, and 0 if unknown.
	DataBytes, MemoryBytes int64
	Tiers                  Tiers
	ReadVolumes            int // over which the reads are spread
}

// Tiers counts the reads of table blocks by where they were served.
type Tiers struct {
	Memory    int64 `json:"memory"`
	PageCache int64 `json:"page_cache"`
	LocalDisk int64 `json:"local_disk"`
	Volume    int64 `json:"volume"`
}

// Options are the user's side of the advice.
type Options struct {
	Prices   Prices
	Headroom float64 // the share of the recommended rates left unused
}

// Validate reports an option that makes no sense.
func (o Options) Validate() error {
	if !(o.Headroom >= 0 && o.Headroom < 1) {
		return errors.New("the headroom must be at least 0 and below 1, such as 0.1 for 10%")
	}
	for _, price := range []float64{o.Prices.GiB, o.Prices.IOPS, o.Prices.MiBPerSec, o.Prices.MemoryGiB, o.Prices.LocalDiskGiB} {
		if !(price >= 0) || math.IsInf(price, 0) {
			return errors.New("a price must be a number, 0 or more")
		}
	}
	return nil
}

// Resource names one of a volume's two budgets.
type Resource string

// The values of Advice.Tighter.
const (
	Unknown   Resource = "unknown"
	IOPS      Resource = "iops"
	Bandwidth Resource = "bandwidth"
)

// Use is how much of something was used, on average. Paid and Unused are 0 if it is not known how much there is.
type Use struct {
	Used   float64 `json:"used"`
	Paid   float64 `json:"paid"`
	Unused float64 `json:"unused_share"`
}

func newUse(used float64, paid int64) Use {
	if paid <= 0 {
		return Use{Used: used}
	}
	return Use{Used: used, Paid: float64(paid), Unused: max(0, 1-used/float64(paid))}
}

// share returns the part that was used, or 0 if that is unknown.
func (u Use) share() float64 {
	if u.Paid == 0 {
		return 0
	}
	return u.Used / u.Paid
}

// Advice is about one Load.
type Advice struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`

	IOPS        Use  `json:"iops"`
	BytesPerSec Use  `json:"bytes_per_sec"`
	Bytes       Use  `json:"bytes"`
	Learned     bool `json:"budget_learned"` // the paid rates are those that the limiter learned

	Tighter Resource `json:"tighter"` // the budget that runs out first
	Binds   bool     `json:"binds"`   // it did run out, so the load might have been higher
	Bursty  bool     `json:"bursty"`  // it did not on average, but requests often waited for it

	LeftoverBytesPerSec float64 `json:"leftover_bytes_per_sec"` // used by merges, but left out of the plans

	Tiers Tiers `json:"block_reads"`

	// Both are nil without reads from the volume, or figures on memory.
	Memory   *MemoryEstimate `json:"memory_estimate"`
	NextStep *NextStep       `json:"next_step"`

	GP3      Plan  `json:"gp3"`       // with the fewest volumes
	GP3Split *Plan `json:"gp3_split"` // with more volumes, if that is cheaper
}

// Advise works out the advice for a load whose Elapsed is positive.
func Advise(l Load, o Options) Advice {
	seconds := l.Elapsed.Seconds()
	a := Advice{
		Name: l.Name, Seconds: seconds, Learned: l.Learned, Tighter: Unknown, Tiers: l.Tiers,
		IOPS:        newUse(float64(l.IO.Ops)/seconds, l.Budget.IOPS),
		BytesPerSec: newUse(float64(transferred(l.IO))/seconds, l.Budget.BytesPerSec),
		Bytes:       newUse(float64(l.UsedBytes), 0),
	}
	if l.FreeBytes > 0 {
		a.Bytes = newUse(float64(l.UsedBytes), l.UsedBytes+l.FreeBytes)
	}
	switch iops, bandwidth := a.IOPS.share(), a.BytesPerSec.share(); {
	case iops > bandwidth:
		a.Tighter, a.Binds = IOPS, iops >= saturated
	case bandwidth > 0:
		a.Tighter, a.Binds = Bandwidth, bandwidth >= saturated
	}
	meanQueued := (l.IO.IOPSWait + l.IO.BandwidthWait).Seconds() / seconds
	a.Bursty = !a.Binds && meanQueued >= oftenQueued

	a.LeftoverBytesPerSec = float64(transferred(l.Leftover)) / seconds
	n := l.need(o.Headroom)
	a.GP3 = n.plan(n.fewestVolumes(), o.Prices)
	a.GP3Split = n.cheaperSplit(a.GP3, o.Prices)
	if l.ReadOps > 0 && l.MemoryBytes > 0 && l.DataBytes > 0 {
		a.Memory = estimateMemory(l, a.GP3, o)
		a.NextStep = compareSteps(l, o)
	}
	return a
}

func (l Load) need(headroom float64) need {
	usable := l.Elapsed.Seconds() * (1 - headroom)
	return need{
		bytes:       float64(l.UsedBytes) * spaceFactor,
		iops:        float64(l.IO.Ops-l.Leftover.Ops) / usable,
		bytesPerSec: float64(transferred(l.IO)-transferred(l.Leftover)) / usable,
	}
}

func transferred(c ratelimit.ClassStats) int64 { return c.ReadBytes + c.WriteBytes }
