package background

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db/internal/commit"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/vfs"
)

// As a disk fills, values are refused first, then deletes are slowed while merges take back
// all that they can, and last they are refused too, so that one that covers a table always fits.
const (
	// The reserve is what the largest merge and the manifest may need, and this much for deletes.
	baseReserveBytes = 2 << 20
	squeezedDebt     = 0.9
	// lastBytes is for the flush and the log file of that last delete.
	lastBytes = 384 << 10
	// Beside a snapshot that is this old, deletes free nothing. They get only this part of the
	// room for merges, so that those fit once it is closed.
	longSnapshot, pinnedShare = time.Second, 8
	// freeingTime is how long after a merge its inputs are taken to be gone.
	freeingTime      = time.Second
	maxOverflowPause = 5 * time.Minute
)

// space is what the worker knows of the disk.
type space struct {
	reserveBytes atomic.Int64
	lackedBytes  atomic.Int64 // of the reserve, when the disk was first seen full
	merges       atomic.Int64 // running
	lastMergeEnd atomic.Pointer[time.Time]
	overflow     overflow // the last since the tree changed; guarded by planning
}

// borrow notes that a merge holds space, which it will give back soon after done.
func (s *space) borrow() (done func()) {
	s.merges.Add(1)
	return func() {
		s.lastMergeEnd.Store(new(time.Now()))
		s.merges.Add(-1)
	}
}

func (s *space) borrowed() bool {
	if s.merges.Load() > 0 {
		return true
	}
	end := s.lastMergeEnd.Load()
	return end != nil && time.Since(*end) < freeingTime
}

// squeezed reports whether deletes, or another program, are using up the room that merges need.
func (s *space) squeezed(free int64) bool { return free < s.reserveBytes.Load()-baseReserveBytes/2 }

func (w *Worker) tune() {
	volumes := w.tree.Volumes
	free, bandwidth := volumes.TableRoom()
	c := commit.Conditions{
		Debt: w.status.Load().Debt, BytesPerSec: bandwidth, RoomBytes: free - w.reserveBytes.Load(),
		DeleteRoomBytes: free + volumes.BallastBytes() - w.tree.Manifest().RoomBytes() - lastBytes, Borrowed: w.borrowed(),
	}
	if w.squeezed(free) {
		c.Debt = max(c.Debt, squeezedDebt)
	}
	if c.RoomBytes >= 0 {
		w.lackedBytes.Store(0)
	} else {
		w.lackedBytes.CompareAndSwap(0, -c.RoomBytes)
	}
	if oldest := w.tree.Moments(0)[0]; time.Since(time.Unix(0, oldest.Now)) > longSnapshot {
		allowance := baseReserveBytes + (w.reserveBytes.Load()-baseReserveBytes)/pinnedShare
		c.DeleteRoomBytes = min(c.DeleteRoomBytes, c.RoomBytes+w.lackedBytes.Load()+allowance)
	}
	w.writes.Tune(c)
}

// overflow is a merge that ran out of space. Either its garbage was less than estimated, so that
// smaller ones must go first, or another program took the space for a while.
type overflow struct {
	mergeBytes int64
	at         time.Time
	pause      time.Duration
}

func (o overflow) again(mergeBytes int64) overflow {
	return overflow{mergeBytes, time.Now(), min(max(2*o.pause, time.Second), maxOverflowPause)}
}

// tooLarge returns the size from which merges should not be tried at present, or 0.
func (o overflow) tooLarge() int64 {
	if time.Since(o.at) >= o.pause {
		return 0
	}
	return o.mergeBytes
}

// leaveManifestRoom discards a merge's tables if they have taken the space for the manifest
// that would free its inputs. Saving it would wait for ever.
func (w *Worker) leaveManifestRoom(ctx context.Context, tables []*tree.Table) error {
	volumes := w.tree.Volumes
	_ = volumes.Refresh(ctx) // or else the last figure will do
	if len(tables) == 0 || volumes.Home.FreeBytes()+volumes.BallastBytes() >= w.tree.Manifest().NextBytes() {
		return nil
	}
	w.tree.Discard(tables...)
	return vfs.ErrNoSpace
}

// intake keeps an ingest out of the reserve, and out of the larger one that the store will need
// with its tables. Otherwise no merge would fit, and no deletion could free any space.
type intake struct {
	w     *Worker
	bytes atomic.Int64
}

func (i *intake) hasRoom() bool {
	free, _ := i.w.tree.Volumes.TableRoom()
	bytes, smallSlice := i.bytes.Load(), 2*i.w.tree.Env.Arena.Limit()/minTableShare
	return free >= i.w.reserveBytes.Load()+max(bytes/compaction.SplitShare, min(bytes, smallSlice))
}
