package pressure

import (
	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/internal/memplan"
)

const (
	// A step is the work that a merge installs at a time, and so the most that a restart loses.
	maxStepBytes = 1 << 30
	// It is two seconds of the bandwidth, which take under a minute at the least share that a merge
	// gets. Much less would leave the device idle too often. With no known limit it is this part of the store.
	stepSeconds, stepStoreShare = 2, 16
	// It takes at most this part of the space beyond the reserve.
	stepRoomShare = 4

	// One merge keeps about two processors and this much bandwidth busy, and may need this much memory.
	mergeProcessors, mergeBytesPerSec, mergeMemoryBytes = 2, 400 << 20, 128 << 20
	maxSideBySide                                       = 4
)

// Merging is the part of Limits that says how merges are carried out.
type Merging struct {
	StepBytes  int64 // of input
	SideBySide int   // how many long merges may run at once
}

// MinStepBytes returns the smallest step, which is one table.
func MinStepBytes(storeBytes, memoryBytes int64) int64 {
	return compaction.TableBytes(storeBytes, memplan.MinTable.Of(memoryBytes))
}

func decideMerging(s *Store, room *Room) Merging {
	bandwidth, known := s.tableBandwidth()
	step := s.Tree.Bytes / stepStoreShare
	side := min(int64(s.Processors/mergeProcessors), s.MemoryBytes/mergeMemoryBytes, maxSideBySide)
	if known {
		step = stepSeconds * bandwidth
		side = min(side, 1+bandwidth/mergeBytesPerSec)
	}
	step = min(step, room.ValueBytes/stepRoomShare, maxStepBytes)
	return Merging{StepBytes: max(step, MinStepBytes(s.Tree.Bytes, s.MemoryBytes)), SideBySide: int(max(side, 1))}
}
