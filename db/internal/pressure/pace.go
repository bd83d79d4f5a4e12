package pressure

import (
	"math"
	"time"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/internal/memplan"
)

// Debt is how far merges have fallen behind, from 0, where writers need not care, to 1.
const (
	// Runs are debt from compaction.PacedRuns, and by compaction.CrowdedRuns leave merges most of
	// the bandwidth. If they still pile up, writers are brought to a trickle.
	crowdedDebt = 0.7
	trickleRuns = compaction.MaxRuns - 4
	// Writers stop at stopRuns, which leaves room under compaction.MaxRuns for the memtables that they have already filled.
	stopRuns = compaction.MaxRuns - 2
	// An ingest's runs count before it commits, so that merges make room for them in time. They
	// count only this far, since no merge can remove them and the ingest must be able to finish.
	maxIncomingDebt = 0.75

	// While scans pay for the runs, those are debt from compaction.ScannedPacedRuns to here.
	// Scans can begin at any moment, so they slow writers without bringing them to a trickle.
	scannedSlowestRuns = 11
	maxScanDebt        = 0.9

	// The filters of the upper runs are debt as they come to fill their memory.
	pacedFilterFill, slowestFilterFill = 0.7, 1.1
	maxFilterDebt                      = 0.85

	// Garbage is debt between these two. The second is short of compaction.MaxGarbage, since a
	// merge frees nothing until it ends.
	pacedGarbage, slowestGarbage = 0.45, 0.75
	// Garbage can appear all at once, so it slows writers without bringing them to a trickle.
	maxGarbageDebt = 0.85
	// Expired data is only read to be dropped, so merges keep up with it if writers leave them over half of the bandwidth.
	maxExpiryDebt = 0.6
	// At maxGarbageDebt writers get at most this part of what merges are seen to move, which is
	// far under the volume's bandwidth if other stores share it or the processor is the limit.
	mergeSpeedShare = 16

	// shortOfRoomDebt slows deletes while they are using up the room that merges need.
	shortOfRoomDebt = 0.9
)

const (
	minMemtableBytes = 64 << 10
	// flushTime keeps a flush short enough for NoSync writes to be durable within about a second.
	flushTime = 400 * time.Millisecond

	// Pacing begins once a full memtable is waiting, and is at its slowest at this much more.
	backlogSlack = 0.6
	burstShare   = 8 // of a memtable

	// Every later write waits for the durable ones before it. So pacing begins once the log has this
	// much to write, and is at its slowest at twice that: in the pacer, a small write can pass large ones.
	logTime = 50 * time.Millisecond

	// While an ingest waits to commit, writers get this part of the bandwidth, so that the backlog it stops them for is small.
	beforeTablesShare = 4

	// midpointSpeed is the rate, as a multiple of the bandwidth, when the backlog is halfway through its slack.
	midpointSpeed = 1.5
	// The trickle is the slowest that writers go unless a hard bound stops them.
	// It is too little to matter to merges, and enough that calls keep returning.
	trickleShare                                 = 128
	minTrickleBytesPerSec, maxTrickleBytesPerSec = 32 << 10, 256 << 10
)

// Unlimited is the Rate of writers that need not wait.
const Unlimited = math.MaxFloat64

// Pace is the part of Limits that slows writers.
type Pace struct {
	Debt    float64
	Stopped bool // there are so many runs that no more may be made

	bytesPerSec    float64
	logBytesPerSec float64
	debtRate       float64
	flushBytes     int64 // what flushes write in flushTime
	memtableRoom   int64
	committedRuns  int
	closingBytes   int64 // merging this much while open is enough to keep up
	cheapBytes     int64 // of merging at Close
}

func decidePace(s *Store, room *Room, urgency *Urgency) Pace {
	bandwidth, known := s.tableBandwidth()
	margin := garbageMargin(s)
	p := Pace{
		Debt: debtOf(s.Tree, urgency.ScanLoad, margin), Stopped: s.Tree.Runs >= stopRuns,
		bytesPerSec: float64(bandwidth), logBytesPerSec: float64(s.logBandwidth()), committedRuns: s.Tree.Runs,
		flushBytes: math.MaxInt64, memtableRoom: room.ValueBytes / roomShare,
	}
	if known {
		p.flushBytes = int64(p.bytesPerSec * flushTime.Seconds())
	}
	p.closingBytes = min(s.Tree.MergeRoomBytes, p.flushBytes)
	p.cheapBytes = min(memplan.Memtable.Of(s.MemoryBytes), p.flushBytes) / cheapMergeShare
	debt := p.Debt
	if room.ShortForMerges {
		debt = max(debt, shortOfRoomDebt)
	}
	// The square makes debt weigh more than backlog, since each byte admitted then costs several in merges.
	p.debtRate = p.rateAt(debt, (1-debt)*(1-debt))
	if s.Tree.Overwritten >= slowestGarbage-margin && s.Recent.MergeBytesPerSec > 0 {
		p.debtRate = min(p.debtRate, float64(s.Recent.MergeBytesPerSec)/mergeSpeedShare)
	}
	return p
}

// garbageMargin returns how much sooner writers are slowed in a store that is not much larger than its
// memtables. Three of those may be on their way, and their garbage counts only once they are flushed.
func garbageMargin(s *Store) float64 {
	const allowedFor, most = 0.18, 0.26 // slowestGarbage leaves room for the first
	live := max(float64(s.Tree.Bytes)/(1+s.Tree.Overwritten), float64(s.MemoryBytes))
	return min(max(3*float64(memplan.Memtable.Of(s.MemoryBytes))/live-allowedFor, 0), most)
}

// debtOf returns how near a tree is to its bounds.
func debtOf(t Tree, scanLoad, garbageMargin float64) float64 {
	byRuns := ramp(float64(t.Runs), compaction.PacedRuns, compaction.CrowdedRuns) * crowdedDebt
	byRuns += ramp(float64(t.Runs), compaction.CrowdedRuns, trickleRuns) * (1 - crowdedDebt)
	byIncoming := min(ramp(float64(t.Runs+t.IncomingRuns), compaction.CrowdedRuns, trickleRuns), maxIncomingDebt)
	byGarbage := ramp(t.Overwritten, pacedGarbage-garbageMargin/2, slowestGarbage-garbageMargin) * maxGarbageDebt
	byScans := ramp(float64(t.Runs), compaction.ScannedPacedRuns, scannedSlowestRuns) * maxScanDebt * scanLoad
	byFilters := ramp(t.FilterFill, pacedFilterFill, slowestFilterFill) * maxFilterDebt
	byExpiry := ramp(t.Dead, pacedGarbage, compaction.MaxGarbage) * maxExpiryDebt
	return max(byRuns, byIncoming, byGarbage, byExpiry, byScans, byFilters)
}

// ramp rises from 0 to 1 as x goes from low to high.
func ramp(x, low, high float64) float64 { return min(max((x-low)/(high-low), 0), 1) }

// rateAt returns a rate in proportion to left/used, which are the two parts of some slack. Writers that are
// faster than the volume use more of the slack and are slowed, so the rate settles at what the volume sustains.
func (p *Pace) rateAt(used, left float64) float64 {
	if used == 0 {
		return Unlimited
	}
	return midpointSpeed * p.bytesPerSec * left / used
}

// Rate returns the bytes a second that all writers together may have.
func (p *Pace) Rate(m Memtables) float64 {
	if p.Stopped {
		return 0
	}
	backlog, pool := p.backlog(m), poolUse(m)
	trickle := min(max(p.bytesPerSec/trickleShare, minTrickleBytesPerSec), maxTrickleBytesPerSec)
	backlog = max(backlog, ramp(float64(m.WaitingBytes)/(p.logBytesPerSec*logTime.Seconds()), 1, 2))
	rate := min(p.debtRate, p.rateAt(backlog, 1-backlog))
	if m.TablesWaiting && m.BacklogBytes > 0 {
		rate = min(rate, p.bytesPerSec/beforeTablesShare)
	}
	rate = max(rate, trickle)
	return min(rate, p.rateAt(pool, 1-pool))
}

// BurstBytes returns the most that waiting writers may be granted at one moment. Rate does not know of them until they have written.
func (p *Pace) BurstBytes(m Memtables) int64 { return p.MemtableBytes(m) / burstShare }

// Backlogged reports whether memtables hold all that they should until a flush ends.
func (p *Pace) Backlogged(m Memtables) bool { return p.backlog(m) == 1 || poolUse(m) == 1 }

// backlog returns how much of backlogSlack is used.
func (p *Pace) backlog(m Memtables) float64 {
	return ramp(float64(m.BacklogBytes)/float64(p.MemtableBytes(m)), 1, 1+backlogSlack)
}

// poolUse returns how far a pool's memtables have come from slowing its writers to stopping them.
func poolUse(m Memtables) float64 {
	return ramp(float64(m.PoolBytes)/float64(m.PoolLimitBytes), memplan.MemtablesSlow, memplan.MemtablesStop)
}

// MemtableBytes returns the size at which a memtable is flushed.
func (p *Pace) MemtableBytes(m Memtables) int64 {
	byMemory := memplan.Memtable.Of(m.PoolLimitBytes / max(m.Stores, 1))
	byTime := p.flushBytes / max(m.LoadingStores, 1)
	return max(min(byMemory, byTime, p.memtableRoom), minMemtableBytes)
}

// RoomForRuns returns how many runs an ingest may commit now.
func (p *Pace) RoomForRuns() int { return trickleRuns - p.committedRuns }
