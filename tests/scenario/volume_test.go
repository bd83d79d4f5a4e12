package scenario

import (
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/tests/scenario/rig"
	"github.com/sluice/sluice/vfs/memfs"
)

func TestFrozenLogVolume(t *testing.T) {
	logDisk := memfs.New()
	rig.Run(t, db.Options{MemoryBytes: 2 * rig.MiB, LogVolume: db.Volume{Dir: "/log", FS: logDisk}}, func(s *rig.Store) {
		s.Fill(0, 3000, rig.KiB)
		s.Set(rig.Key(0), nil)
		thaw := s.Hang(logDisk)
		var wg sync.WaitGroup
		acknowledged := make([]atomic.Bool, 600)
		for n := range acknowledged {
			value := s.NewValue(rig.KiB)
			s.Want[string(rig.Key(5000+n))] = value
			wg.Go(func() {
				s.Is(s.Put(s.Ctx, rig.Key(5000+n), value), nil)
				acknowledged[n].Store(true)
			})
			took := rig.Time(func() {
				_, err := s.Get(s.Ctx, rig.Key(5*n))
				s.Must(err)
			})
			s.Expect(took < time.Second, "a read took %v", took)
			time.Sleep(50 * time.Millisecond)
		}
		s.Logged("stalled")
		memory := s.Stats().Memory
		s.Expect(memory.MemtableBytes < memory.LimitBytes, "memtables hold %d bytes", memory.MemtableBytes)

		var promised [][]byte
		for n := range acknowledged {
			if acknowledged[n].Load() {
				promised = append(promised, rig.Key(5000+n))
			}
		}
		crashed := rig.Create(s.T, s.Disk.Clone().AfterPowerCut(1), s.Dir, db.Options{LogVolume: db.Volume{Dir: "/log", FS: logDisk.Clone().AfterPowerCut(1)}})
		values, err := crashed.GetMany(s.Ctx, promised)
		s.Must(err)
		s.Expect(!slices.ContainsFunc(values, func(v []byte) bool { return v == nil }), "a write was acknowledged before it was durable")

		thaw()
		wg.Wait()
		s.CutPower()
		s.Open()
		s.Verify()
	})
}

func TestTablesGoWhereThereIsRoom(t *testing.T) {
	small, roomy := memfs.New(), memfs.New()
	small.SetCapacity(4 * rig.MiB)
	roomy.SetCapacity(64 * rig.MiB)
	opts := db.Options{MemoryBytes: 4 * rig.MiB, DataVolumes: []db.Volume{{Dir: "/small", FS: small}, {Dir: "/roomy", FS: roomy}}}
	rig.Run(t, opts, func(s *rig.Store) {
		s.Disk.SetCapacity(6 * rig.MiB)
		s.Reopen()
		s.Fill(0, 6000, 4*rig.KiB)
		s.Settle()
		s.Must(s.Err())
		s.Expect(small.Stats().UsedBytes > rig.MiB/2, "the small volume holds %d bytes", small.Stats().UsedBytes)
		s.CutPower()
		s.Open()
		s.Verify()
	})
}

func TestMovedLog(t *testing.T) {
	rig.Run(t, db.Options{LogVolume: db.Volume{Dir: "/log"}}, func(s *rig.Store) {
		s.Fill(0, 1000, 100)
		s.Kill()
		s.Expect(s.TableBytes(s.Dir) == 0, "the keys are not only in the log")
		s.Must(s.Disk.Rename(s.Ctx, "/log", "/moved"))
		s.Must(s.Disk.MkdirAll(s.Ctx, "/log"))
		for _, dir := range []string{"/log", "/new", ""} {
			s.Opts.LogVolume.Dir = dir
			s.Is(s.TryOpen(), db.ErrNoStore, "/log")
		}
		s.Opts.LogVolume.Dir = "/moved"
		s.Open()
		s.Verify()
	})
}

// onThreeVolumes runs test on a closed store with tables in its own directory, /a and /b.
func onThreeVolumes(t *testing.T, test func(*rig.Store)) {
	rig.Run(t, db.Options{MemoryBytes: 2 * rig.MiB, DataVolumes: []db.Volume{{Dir: "/a"}, {Dir: "/b"}}}, func(s *rig.Store) {
		s.Fill(0, 3000, rig.KiB)
		s.Must(s.Close())
		s.Expect(s.TableBytes("/a") > 0 && s.TableBytes("/b") > 0, "a volume has no tables")
		test(s)
		s.Open()
		s.Verify()
	})
}

func TestAbsentVolumeIsRefused(t *testing.T) {
	onThreeVolumes(t, func(s *rig.Store) {
		s.Opts.Create = true
		s.Must(s.Disk.Rename(s.Ctx, "/b", "/away"))
		s.Is(s.TryOpen(), db.ErrNoStore, "/b") // missing
		s.Must(s.Disk.MkdirAll(s.Ctx, "/b"))
		s.Is(s.TryOpen(), db.ErrNoStore, "/b") // empty
		s.Expect(len(s.Files("/b", "")) == 0, "Open wrote to the bare mount point")

		s.Must(rig.Create(s.T, s.Disk, "/other", db.Options{DataVolumes: []db.Volume{{Dir: "/b"}}}).Close())
		s.Is(s.TryOpen(), db.ErrNoStore, "another store")
		s.Opts.DataVolumes = []db.Volume{{Dir: "/a"}}
		s.Is(s.TryOpen(), db.ErrNoStore, "/b")                        // left out
		s.Opts.DataVolumes = []db.Volume{{Dir: "/a"}, {Dir: "/away"}} // moved
	})
}

func TestSwappedVolumesAreKnownByTheirContents(t *testing.T) {
	onThreeVolumes(t, func(s *rig.Store) {
		for _, move := range [][2]string{{"/a", "/spare"}, {"/b", "/a"}, {"/spare", "/b"}} {
			s.Must(s.Disk.Rename(s.Ctx, move[0], move[1]))
		}
		s.Open()
		s.Fill(2000, 4000, rig.KiB)
		s.CutPower()
	})
}

func TestDrainedVolumeCanBeLeftOut(t *testing.T) {
	onThreeVolumes(t, func(s *rig.Store) {
		s.Opts.DataVolumes[1].Drain = true
		s.Open()
		s.Fill(2000, 4000, rig.KiB)
		s.CompactAll()
		s.Must(s.Close())
		s.Expect(s.TableBytes("/b") == 0, "the drained volume holds %d bytes", s.TableBytes("/b"))
		s.Opts.DataVolumes = s.Opts.DataVolumes[:1]
	})
}
