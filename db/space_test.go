package db_test

import (
	"context"
	"testing"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/internal/scenario/rig"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs"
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
			for n := 0; n < 20_000 && err == nil; n++ {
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
		s.Disk.SetCapacity(s.Stats().Tree.TableBytes + 4*rig.MiB)
		time.Sleep(time.Second)
		s.Is(s.Err(), db.ErrNoSpace)
		s.Must(s.Ingest(s.Ctx, db.IngestOptions{Replace: &db.Range{}}, func(*db.Ingester) error { return nil }))
	})
}

func TestTablesAvoidAVolumeThatIsTooFullForThem(t *testing.T) {
	for _, size := range []int{4000, 8 * rig.MiB} {
		roomy := db.Volume{Dir: "/data", FS: vfs.NewMem(), Budget: ratelimit.Unlimited}
		rig.Run(t, db.Options{MemoryBytes: 32 * rig.MiB, Budget: ratelimit.Unlimited, DataVolumes: []db.Volume{roomy}}, func(s *rig.Store) {
			s.Disk.SetCapacity(12 * rig.MiB)
			for n := range 64 * rig.MiB / size {
				time.Sleep(time.Duration(size) * time.Microsecond / 2)
				s.Must(s.NoSync().Put(s.Ctx, rig.Key(n), s.NewValue(size)))
			}
		})
	}
}
