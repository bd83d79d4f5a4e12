package advise

import (
	"fmt"
	"math"

	"github.com/sluice/sluice/ratelimit"
)

// What AWS sells as one gp3 volume.
const (
	baseIOPS, maxIOPS           = 3000, 80_000
	baseMiBPerSec, maxMiBPerSec = 125, 2000
	maxGiB                      = 64 << 10
	maxIOPSPerGiB               = 500 // applies above baseIOPS
	minIOPSPerMiBPerSec         = 4

	mib, gib = 1 << 20, 1 << 30
)

// Prices are for a month: gp3's, and those of the instance's own memory and disk.
type Prices struct {
	GiB       float64 `json:"gib"`
	IOPS      float64 `json:"iops"`        // each above the 3,000 included
	MiBPerSec float64 `json:"mib_per_sec"` // each above the 125 included

	MemoryGiB    float64 `json:"memory_gib"`
	LocalDiskGiB float64 `json:"local_disk_gib"`
}

// DefaultPrices are in US dollars. gp3's are the list prices of 2021 in N. Virginia. The others
// are round guesses, since memory and local disks are sold only as part of an instance.
var DefaultPrices = Prices{GiB: 0.08, IOPS: 0.005, MiBPerSec: 0.04, MemoryGiB: 3, LocalDiskGiB: 0.2}

// Plan is a number of equal gp3 volumes.
type Plan struct {
	Volumes     int64            `json:"volumes"`
	GiB         int64            `json:"gib"` // of each, like the rates
	IOPS        int64            `json:"iops"`
	MiBPerSec   int64            `json:"mib_per_sec"`
	Budget      ratelimit.Budget `json:"budget"`
	MonthlyCost float64          `json:"monthly_cost"` // of all
}

// need is what volumes must provide together.
type need struct{ bytes, iops, bytesPerSec float64 }

// plan returns the smallest settings with which so many volumes meet n. They may
// be beyond what gp3 offers, if there are fewer than fewestVolumes.
func (n need) plan(volumes int64, prices Prices) Plan {
	each := func(total float64) int64 { return int64(math.Ceil(total / float64(volumes))) }
	p := Plan{Volumes: volumes}
	p.MiBPerSec = max(baseMiBPerSec, each(n.bytesPerSec/mib))
	p.IOPS = max(baseIOPS, each(n.iops), p.MiBPerSec*minIOPSPerMiBPerSec)
	p.GiB = max(1, each(n.bytes/gib))
	if p.IOPS > baseIOPS {
		p.GiB = max(p.GiB, (p.IOPS+maxIOPSPerGiB-1)/maxIOPSPerGiB)
	}
	p.Budget = ratelimit.Budget{BytesPerSec: p.MiBPerSec * mib, IOPS: p.IOPS}
	p.MonthlyCost = float64(volumes) * (float64(p.GiB)*prices.GiB +
		float64(p.IOPS-baseIOPS)*prices.IOPS + float64(p.MiBPerSec-baseMiBPerSec)*prices.MiBPerSec)
	return p
}

func (n need) fewestVolumes() int64 {
	return int64(math.Ceil(max(1, n.bytes/gib/maxGiB, n.iops/maxIOPS, n.bytesPerSec/mib/maxMiBPerSec)))
}

// maxSplit is the most volumes suggested only to save money. Each takes one of
// the instance's attachments, and some looking after.
const maxSplit = 4

// cheaperSplit returns a plan with more volumes than p that costs less, since
// each comes with a baseline of its own, or nil if there is none.
func (n need) cheaperSplit(p Plan, prices Prices) *Plan {
	const cent = 0.01
	var best *Plan
	for volumes := p.Volumes + 1; volumes <= maxSplit; volumes++ {
		if split := n.plan(volumes, prices); split.MonthlyCost < p.MonthlyCost-cent {
			p, best = split, &split
		}
	}
	return best
}

func (p Plan) String() string {
	settings := fmt.Sprintf("%d GiB, %d IOPS, %d MiB/s", p.GiB, p.IOPS, p.MiBPerSec)
	if p.Volumes > 1 {
		settings = fmt.Sprintf("%d volumes, each of %s", p.Volumes, settings)
	}
	return fmt.Sprintf("%s, for %.2f a month (--budget %s)", settings, p.MonthlyCost, p.Budget)
}
