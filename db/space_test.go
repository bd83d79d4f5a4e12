package db_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/tests/scenario/rig"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/memfs"
)

func TestKeysWithALongPrefixCanFillTheDisk(t *testing.T) {
	onSmallDisk(t, 4*rig.MiB, func(s *rig.Store) {
		filling{PrefixBytes: 200, ValueBytes: 4000, Scattered: true}.fill(s.Ctx, s)
		s.Expect(s.Stats().Tree.TableBytes > smallDiskBytes*2/3, "it is full at %d bytes", s.Stats().Tree.TableBytes)
	})
}

// Such deletes only take space, and a snapshot keeps merges from dropping them.
func TestDeletesOfAbsentKeysLeaveRoomToDeleteARange(t *testing.T) {
	for _, held := range []bool{false, true} {
		onSmallDisk(t, 4*rig.MiB, func(s *rig.Store) {
			ctx, cancel := context.WithTimeout(s.Ctx, time.Hour)
			defer cancel()
			f := filling{ValueBytes: 4000, Scattered: true}
			f.fill(ctx, s)
			snapshot, err := s.Snapshot()
			if s.Must(err); !held {
				s.Must(snapshot.Close())
			}
			for n := 0; n < 8000 && err == nil; n++ {
				err = s.NoSync().Delete(ctx, append(f.key(n), s.NewValue(500)...))
			}
			if held {
				s.Is(err, db.ErrNoSpace)
			} else {
				s.Must(err)
			}
			s.Must(snapshot.Close())
			s.Must(s.DeleteRange(ctx, nil, nil))
			time.Sleep(time.Minute)
			s.Must(s.Put(ctx, rig.Key(0), nil))
		})
	}
}

func TestIngestThatOnlyDeletesFitsOnAFullDisk(t *testing.T) {
	onSmallDisk(t, 4*rig.MiB, func(s *rig.Store) {
		s.Fill(0, 5000, 4000)
		s.Settle()
		leaveFree(s, 2*rig.MiB)
		s.Is(s.Err(), db.ErrNoSpace)
		s.Must(s.Ingest(s.Ctx, db.IngestOptions{Replace: &db.Range{}}, func(*db.Ingester) error { return nil }))
	})
}

func TestTablesAvoidAVolumeThatIsTooFullForThem(t *testing.T) {
	for _, size := range []int{4000, 8 * rig.MiB} {
		roomy := db.Volume{Dir: "/data", FS: memfs.New(), Budget: ratelimit.Unlimited}
		rig.Run(t, db.Options{MemoryBytes: 32 * rig.MiB, Budget: ratelimit.Unlimited, DataVolumes: []db.Volume{roomy}}, func(s *rig.Store) {
			s.Disk.SetCapacity(12 * rig.MiB)
			for n := range 64 * rig.MiB / size {
				time.Sleep(time.Duration(size) * time.Microsecond / 2)
				s.Must(s.NoSync().Put(s.Ctx, rig.Key(n), s.NewValue(size)))
			}
		})
	}
}

// leaveFree lets another program take the rest of the disk.
func leaveFree(s *rig.Store, bytes int64) {
	s.Disk.SetCapacity(s.Disk.Stats().UsedBytes + bytes)
	time.Sleep(time.Second)
}

func TestDeletesGoOnWhenAnotherProgramFillsTheDisk(t *testing.T) {
	for _, free := range []int64{0, rig.MiB, 2 * rig.MiB} {
		for _, held := range []bool{false, true} {
			rig.Run(t, db.Options{MemoryBytes: 64 * rig.MiB, Budget: ratelimit.Unlimited}, func(s *rig.Store) {
				s.Fill(0, 5000, 4000)
				s.Flush()
				s.Settle()
				snapshot, err := s.Snapshot()
				if s.Must(err); !held {
					s.Must(snapshot.Close())
				}
				s.Delay(time.Millisecond)
				leaveFree(s, free)
				for n := range 300 {
					err := s.Delete(s.Ctx, rig.Key(n*7))
					s.Expect(err == nil, "delete %d with %d bytes left, snapshot %t: %v", n, free, held, err)
					time.Sleep(20 * time.Millisecond)
				}
			})
		}
	}
}

func TestMergeIsTriedAgainAfterAShortageHasPassed(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: 64 * rig.MiB, Budget: ratelimit.Unlimited}, func(s *rig.Store) {
		s.Fill(0, 400, 4000)
		snapshot, err := s.Snapshot()
		s.Must(err)
		for n := range 300 {
			s.Must(s.Delete(s.Ctx, rig.Key(n)))
		}
		s.CompactAll()
		refusals := 3
		s.Hook(func(op memfs.Op) (f memfs.Fault) {
			if op.Kind == memfs.OpCreate && strings.HasSuffix(op.Path, ".sst") && refusals > 0 {
				f.Err, refusals = vfs.ErrNoSpace, refusals-1
			}
			return f
		})
		s.Must(snapshot.Close())
		time.Sleep(time.Minute)
		s.Expect(s.Stats().Tree.TableBytes < rig.MiB, "the tree is %+v", s.Stats().Tree)
	})
}
