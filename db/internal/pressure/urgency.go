package pressure

const (
	// Bandwidth is spare while flushes take under this part of it.
	spareShare = 6
	// Scans count as waiting for merges once this part of their reads is of runs that a merge would remove.
	extraReadShare = 3
	// Scans bear the full load of the runs once those reads take this part of the operations.
	scanLoadShare = 10
)

// Urgency is the part of Limits that steers background work.
type Urgency struct {
	// UsersWait means that writers or scans are held up by background work, so the limiter should favour it.
	UsersWait bool
	// SpareBandwidth means that merges may do more than they must: writers leave
	// the bandwidth idle, and there are readers to gain by it, or no users at all.
	SpareBandwidth bool
	// ScanLoad is how much scans are paying for the runs, from 0 to 1. The more, the fewer runs are allowed.
	ScanLoad float64
}

func decideUrgency(s *Store) Urgency {
	recent := s.Recent
	bandwidth, _ := s.tableBandwidth()
	scansWait := recent.ExtraReads*extraReadShare > recent.BlockMisses
	writersLeaveIt := recent.Measured && !recent.WritersWaited && recent.FlushBytesPerSec*spareShare < bandwidth
	onlyWriters := recent.Commits > 0 && recent.Reads == 0
	return Urgency{
		UsersWait:      recent.WritersWaited || scansWait,
		SpareBandwidth: writersLeaveIt && !onlyWriters,
		ScanLoad:       min(float64(recent.ExtraReads*scanLoadShare)/float64(max(s.tableIOPS(), 1)), 1),
	}
}
