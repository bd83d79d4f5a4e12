package pressure

import "time"

const (
	// Bandwidth is spare while flushes take under this part of it.
	spareShare = 6
	// Scans count as waiting for merges once this part of their reads is of runs that a merge would remove.
	extraReadShare = 3
	// Scans bear the full load of the runs once those reads take this part of the operations.
	scanLoadShare = 10
)

// What readers that hit memory spend of the processors, roughly: on a call, and on each run above the bottom one.
const (
	getTime, getTimePerRun   = 6 * time.Microsecond, 250 * time.Nanosecond
	scanTime, scanTimePerRun = 100 * time.Microsecond, 8 * time.Microsecond
	// Readers are bound by the processors if they take this part of them, and under this part of them miss.
	busyShare, missShare = 8, 20
	// Merging the upper runs is worth its time once the runs cost readers this much of each second.
	maxRunsTime = 100 * time.Millisecond
	// With fewer, each flush would be merged into the bottom run.
	minWantedRuns = 3
)

// Urgency is the part of Limits that steers background work.
type Urgency struct {
	// UsersWait means that writers or scans are held up by background work, so the limiter should favour it.
	UsersWait bool
	// SpareBandwidth means that merges may do more than they must: writers leave
	// the bandwidth idle, and there are readers to gain by it, or no users at all.
	SpareBandwidth bool
	// WantedRuns is not 0 while readers are short of processors, and is then the runs from which merging saves them time.
	WantedRuns int
	// ScanLoad is how much scans are paying for the runs, from 0 to 1. The more, the fewer runs are allowed.
	ScanLoad float64
}

func decideUrgency(s *Store) Urgency {
	recent := s.Recent
	bandwidth, _ := s.tableBandwidth()
	scansWait := recent.ExtraReads*extraReadShare > recent.BlockMisses
	writersLeaveIt := recent.Measured && !recent.WritersWaited && recent.FlushBytesPerSec*spareShare < bandwidth
	onlyWriters := recent.Commits > 0 && recent.Gets+recent.Scans == 0
	wantedRuns := runsForProcessors(s)
	return Urgency{
		UsersWait:      recent.WritersWaited || scansWait,
		SpareBandwidth: writersLeaveIt && !onlyWriters && wantedRuns == 0,
		WantedRuns:     wantedRuns,
		ScanLoad:       min(float64(recent.ExtraReads*scanLoadShare)/float64(max(s.tableIOPS(), 1)), 1),
	}
}

// runsForProcessors returns WantedRuns. Idle bandwidth is no reason to merge while the processors are what readers lack.
func runsForProcessors(s *Store) int {
	gets, scans := time.Duration(s.Recent.Gets), time.Duration(s.Recent.Scans)
	busy := (gets*getTime+scans*scanTime)*busyShare >= time.Duration(s.Processors)*time.Second
	fromMemory := s.Recent.BlockMisses*missShare < s.Recent.Gets+s.Recent.Scans
	if !busy || !fromMemory {
		return 0
	}
	return max(1+int(maxRunsTime/(gets*getTimePerRun+scans*scanTimePerRun)), minWantedRuns)
}
