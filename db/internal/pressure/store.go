package pressure

import "time"

// Store describes a store at one moment.
type Store struct {
	Volumes []Volume // home first
	Tree    Tree
	Recent  Activity

	Processors        int
	MemoryBytes       int64 // the whole budget
	LogBytes          int64 // of the log's files
	BallastBytes      int64 // that the store can free on the home volume at once
	ManifestBytes     int64 // about the most that the next manifest takes
	ManifestRoomBytes int64 // the free space that manifests need in order to grow

	SnapshotAge    time.Duration // of the oldest open snapshot
	MergeHasSpace  bool          // a merge holds space that it will give back
	ShortfallBytes int64         // from the last Limits
}

// Volume describes one directory of a store.
type Volume struct {
	FreeBytes   int64
	BytesPerSec int64 // not positive if no limit is known
	IOPS        int64 // the same
	TakesTables bool
	TakesLog    bool
}

// Tree describes the tables.
type Tree struct {
	Runs         int
	IncomingRuns int     // that ingests have written and not yet committed
	Overwritten  float64 // overwritten and deleted data, as a multiple of live data
	Dead         float64 // the same for data that has expired, or lies in deleted ranges
	FilterFill   float64 // the filters of the upper runs, as a multiple of the memory for them

	Bytes          int64
	MergeRoomBytes int64 // the free space that the largest usual merge needs
}

// Activity is what happened in about the last second.
type Activity struct {
	Measured bool // false just after Open

	FlushBytesPerSec     int64 // written
	MergeBytesPerSec     int64 // read and written
	Gets, Scans, Commits int64

	BlockMisses   int64
	ExtraReads    int64 // the misses that a merge would have saved
	WritersWaited bool
}

// Memtables describes the writes that are in memory.
type Memtables struct {
	BacklogBytes int64 // of this store, that no flush has reached
	WaitingBytes int64 // of this store, whose writers are waiting for the log
	// TablesWaiting means that an ingest is about to commit, and will stop writers until the backlog is flushed.
	TablesWaiting bool

	PoolBytes      int64 // of all stores in the pool that can flush
	PoolLimitBytes int64 // the memory budget, less the memtables of stores that cannot
	Stores         int64 // that have a memtable
	LoadingStores  int64 // that write too fast for their logs, and so share the bandwidth for flushes
}

// Limits is what the policy allows until the next Decide.
type Limits struct {
	Pace
	Room
	Urgency
	Merging
}

// Decide is the policy.
func Decide(s *Store) *Limits {
	room, urgency := decideRoom(s), decideUrgency(s)
	return &Limits{Pace: decidePace(s, &room, &urgency), Room: room, Urgency: urgency, Merging: decideMerging(s, &room)}
}

// These stand in for a budget that has no known limit.
const assumedBytesPerSec, assumedIOPS = 256 << 20, 10_000

func (s *Store) logBandwidth() int64 {
	for _, v := range s.Volumes {
		if v.TakesLog && v.BytesPerSec > 0 {
			return v.BytesPerSec
		}
	}
	return assumedBytesPerSec
}

// tableIOPS returns the operations a second of the volumes that take tables.
func (s *Store) tableIOPS() (iops int64) {
	for _, v := range s.Volumes {
		if v.TakesTables && v.IOPS > 0 {
			iops += v.IOPS
		} else if v.TakesTables {
			iops += assumedIOPS
		}
	}
	return iops
}

// tableBandwidth returns the bandwidth of the volumes that take tables.
func (s *Store) tableBandwidth() (bytesPerSec int64, known bool) {
	for _, v := range s.Volumes {
		if !v.TakesTables {
			continue
		}
		if v.BytesPerSec <= 0 {
			return assumedBytesPerSec, false
		}
		bytesPerSec += v.BytesPerSec
	}
	return bytesPerSec, true
}
