package pressure

import (
	"time"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/internal/memplan"
)

// As volumes fill, values are refused first, which leaves the reserve: room for the largest usual
// merge, for the manifest and for deletes. Then deletes are slowed while merges take back all that
// they can. Last they are refused too, so that a delete that drops a table always fits.
const (
	deleteReserveBytes = 2 << 20
	// lastDeleteBytes is for the flush and the log file of that last delete.
	lastDeleteBytes = 384 << 10
	// minLogBytes is the log that a store may make however full its volume is.
	minLogBytes = 320 << 10

	// A memtable or a log file takes at most this part of the room, so that what is accepted can be flushed.
	roomShare = 8
	// A log holds up to this many memtables: one being filled, one being written and one being installed.
	logMemtables = 3

	// Beside a snapshot that is this old, deletes free nothing. They get only this part of the
	// room for merges, so that those fit once it is closed.
	longSnapshot, snapshotShare = time.Second, 8

	// The ballast follows the size of the tables, so that many small stores stay small.
	ballastTableShare, minBallastBytes = 4, 512 << 10
)

// Room is the part of Limits that says what fits.
type Room struct {
	ValueBytes  int64 // free beyond the reserve; negative once that is broken into
	DeleteBytes int64 // free beyond what dropping tables needs
	MergeBytes  int64 // that a merge may fill

	ShortForMerges bool  // deletes, or another program, are using up the room that merges need
	ShortfallBytes int64 // what the reserve lacked when the store became full
	BallastBytes   int64 // that the store should hold

	Keep []Keep // for each volume
	Log  LogRoom

	mergeHasSpace bool
	minTableBytes int64
	incomingRuns  int64
}

// Keep is the free space on a volume that new tables leave alone.
type Keep struct {
	Bytes    int64 // tables leave this free, unless every volume is down to its own
	LogBytes int64 // and this too while another volume has room, so that the log can grow
}

// LogRoom is what the log may take.
type LogRoom struct {
	FileBytes     int64 // the size to which its files grow
	MemtableBytes int64 // a memtable that has logged this much is flushed, so that its files can be reused

	keepBytes, heldBytes int64
}

// FileFits reports whether the log may make a file on a volume with so much free space.
func (l *LogRoom) FileFits(bytes, freeBytes int64) bool {
	return l.heldBytes+bytes <= minLogBytes || freeBytes-bytes >= l.keepBytes
}

func decideRoom(s *Store) Room {
	r := Room{
		Keep:          make([]Keep, len(s.Volumes)),
		mergeHasSpace: s.MergeHasSpace, minTableBytes: memplan.MinTable.Of(s.MemoryBytes), incomingRuns: int64(s.Tree.IncomingRuns),
	}
	r.Keep[0].Bytes = s.ManifestRoomBytes + deleteReserveBytes
	home, free := s.Volumes[0].FreeBytes, int64(0)
	for _, v := range s.Volumes {
		if v.TakesTables {
			free += v.FreeBytes
		}
	}
	reserve := s.Tree.MergeRoomBytes + r.Keep[0].Bytes
	r.ValueBytes = free - reserve
	r.DeleteBytes = free + s.BallastBytes - s.ManifestRoomBytes - lastDeleteBytes
	r.MergeBytes = free - s.ManifestBytes
	r.ShortForMerges = r.ValueBytes < -deleteReserveBytes/2

	// Only the home volume can take the manifest, whatever room the others have.
	if homeRoom := home - s.ManifestRoomBytes - lastDeleteBytes; homeRoom < 0 {
		r.ValueBytes = min(r.ValueBytes, homeRoom)
	}
	if home+s.BallastBytes < s.ManifestBytes {
		r.DeleteBytes = min(r.DeleteBytes, 0)
	}

	if r.ValueBytes < 0 {
		r.ShortfallBytes = s.ShortfallBytes
		if r.ShortfallBytes == 0 {
			r.ShortfallBytes = max(reserve-free, 0)
		}
	}
	if s.SnapshotAge > longSnapshot {
		// Deletes may use only this much beyond the point at which the store filled.
		allowance := deleteReserveBytes + (reserve-deleteReserveBytes)/snapshotShare
		r.DeleteBytes = min(r.DeleteBytes, free-reserve+r.ShortfallBytes+allowance)
	}

	r.decideLog(s)
	r.decideBallast(s)
	return r
}

func (r *Room) decideLog(s *Store) {
	for i, v := range s.Volumes {
		if !v.TakesLog {
			continue
		}
		r.Log = LogRoom{heldBytes: s.LogBytes}
		if i == 0 {
			r.Log.keepBytes = s.ManifestRoomBytes + deleteReserveBytes/2
		}
		spare := max(v.FreeBytes-r.Log.keepBytes, 0)
		r.Log.FileBytes = min(memplan.LogFile.Of(s.MemoryBytes), spare/roomShare)
		if v.TakesTables {
			r.Log.FileBytes = min(r.Log.FileBytes, r.ValueBytes/roomShare)
		}
		r.Log.MemtableBytes = max((s.LogBytes+spare/2)/logMemtables, minMemtableBytes)
		fullLog := logMemtables * memplan.Memtable.Of(s.MemoryBytes)
		r.Keep[i].LogBytes = max(fullLog-s.LogBytes, 0)
	}
}

func (r *Room) decideBallast(s *Store) {
	if s.Tree.Bytes == 0 || r.ValueBytes < 0 {
		return
	}
	wanted := min(s.Tree.Bytes/ballastTableShare, memplan.Ballast.Of(s.MemoryBytes))
	wanted = max(wanted, minBallastBytes, s.ManifestRoomBytes+lastDeleteBytes)
	if s.Volumes[0].FreeBytes >= wanted+s.ManifestRoomBytes+deleteReserveBytes/2 {
		r.BallastBytes = wanted
	}
}

// Kind is what a write does to the space in use.
type Kind int

const (
	Values     Kind = iota // it adds values by way of a memtable
	Deletes                // it only deletes, which takes a little space until it is merged
	DropsTable             // it only deletes a range that covers a table
	Tables                 // it goes straight to tables, and has written so many bytes of them
)

// Write describes a write.
type Write struct {
	Kind  Kind
	Bytes int64
}

// Verdict says whether there is room for a write.
type Verdict int

const (
	Fits         Verdict = iota
	WaitForMerge         // it may fit when a merge has ended
	NoSpace
)

// Full reports whether values are being refused.
func (l *Limits) Full(m Memtables) bool { return l.Fit(Write{Kind: Values}, m) != Fits }

// Fit says whether there is room for w.
func (l *Limits) Fit(w Write, m Memtables) Verdict {
	switch w.Kind {
	case Values:
		// The backlog has yet to be flushed, and the log may need as much as a memtable.
		if m.BacklogBytes+l.MemtableBytes(m)+w.Bytes >= l.ValueBytes {
			return NoSpace
		}
	case Tables:
		// The reserve will grow with its tables. Without that, no merge would fit and no delete would free any space.
		if l.reserveGrowth(w.Bytes) > l.ValueBytes {
			return NoSpace
		}
	case Deletes:
		return l.fitDeletes(w.Bytes, m)
	case DropsTable:
	}
	return Fits
}

// reserveGrowth returns the most that an ingest of so many bytes adds to the room that a merge
// needs: a slice of it, or else a table of each of its runs, of the run being written, and of a step.
func (r *Room) reserveGrowth(bytes int64) int64 {
	slice := max(bytes/compaction.SplitShare, min(bytes, 2*r.minTableBytes))
	return min(slice, (r.incomingRuns+2)*compaction.TableBytes(bytes, r.minTableBytes))
}

func (l *Limits) fitDeletes(bytes int64, m Memtables) Verdict {
	fits := m.BacklogBytes+bytes < l.DeleteBytes
	// Stopped writers wait for a merge, and on a full disk none may fit.
	blocked := l.Stopped && l.ShortForMerges
	switch {
	case fits && !blocked:
		return Fits
	case l.mergeHasSpace:
		return WaitForMerge
	}
	return NoSpace
}
