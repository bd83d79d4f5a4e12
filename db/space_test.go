package db_test

import (
	"errors"
	"testing"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/internal/scenario/rig"
	"github.com/sluice/sluice/ratelimit"
)

const smallDiskBytes = 48 * rig.MiB

func onSmallDisk(t *testing.T, test func(*rig.Store)) {
	rig.Run(t, db.Options{MemoryBytes: 4 * rig.MiB, Budget: ratelimit.Unlimited}, func(s *rig.Store) {
		s.Disk.SetCapacity(smallDiskBytes)
		time.Sleep(time.Second)
		test(s)
	})
}

func TestLargestIngestLeavesRoomToDeleteItAgain(t *testing.T) {
	onSmallDisk(t, func(s *rig.Store) {
		count := smallDiskBytes / 4000
		fill := func(in *db.Ingester) (err error) {
			for n := 0; n < count && err == nil; n++ {
				err = in.Put(rig.Key(n), s.NewValue(4000))
			}
			return err
		}
		for err := db.ErrNoSpace; err != nil; time.Sleep(time.Second) {
			s.Is(err, db.ErrNoSpace)
			count -= count / 40
			err = s.Ingest(s.Ctx, db.IngestOptions{}, fill)
		}
		s.Expect(count*4000 > smallDiskBytes*2/3, "only %d keys fit", count)
		for n := 0; n < count; n += 4 {
			s.Must(s.NoSync().Delete(s.Ctx, rig.Key(n*7919%count)))
		}
		time.Sleep(time.Minute)
		s.Must(s.Put(s.Ctx, rig.Key(0), nil))
		s.CompactAll()
	})
}

func TestKeysWithALongPrefixCanFillTheDisk(t *testing.T) {
	onSmallDisk(t, func(s *rig.Store) {
		for refusals := 0; refusals < 3; {
			err := s.NoSync().Put(s.Ctx, append(make([]byte, 200), s.NewValue(16)...), s.NewValue(4000))
			if errors.Is(err, db.ErrNoSpace) {
				refusals++
				s.Settle()
			} else {
				s.Must(err)
			}
		}
		s.Expect(s.Stats().Tree.TableBytes > smallDiskBytes*2/3, "it is full at %d bytes", s.Stats().Tree.TableBytes)
	})
}
