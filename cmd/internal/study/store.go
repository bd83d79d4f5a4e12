package study

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/emulate"
	"github.com/sluice/sluice/ycsb"
	"github.com/sluice/sluice/ycsb/sluicestore"
)

// config is what sets one store under test apart from another.
type config struct {
	mode        ratelimit.Mode
	compression db.Compression
	// extraVolumes share the budget equally with the store's own. The first takes the log.
	extraVolumes int
}

// store is a store under test, with the volumes beneath it.
type store struct {
	db      *db.DB
	driver  ycsb.Driver
	root    string           // holds a directory for each volume
	budget  ratelimit.Budget // of each volume
	devices []*emulate.FS    // none on a real volume
}

// volumeNames name the directories of a store's volumes, its own first, and their charts.
var volumeNames = [mostVolumes]string{"tables 1", "the log", "tables 2", "tables 3"}

func volumeDir(root string, n int) string { return filepath.Join(root, volumeNames[n]) }

// openStore opens the store under root, or creates it, on volumes that are fresh and idle.
func openStore(ctx context.Context, s Settings, root string, c config) (*store, error) {
	shares := int64(1 + c.extraVolumes)
	st := &store{root: root, budget: s.Budget}
	st.budget.BytesPerSec /= shares
	st.budget.IOPS /= shares

	var volumes []db.Volume
	for n := range int(shares) {
		v := db.Volume{Dir: volumeDir(root, n), Budget: st.budget, FS: vfs.OS()}
		if s.Buffered {
			v.FS = vfs.Buffered()
		}
		if s.Profile != nil {
			profile := *s.Profile
			profile.BytesPerSec /= shares
			profile.IOPS /= shares
			device := emulate.New(emulate.Unsynced(v.FS), profile)
			v.FS, st.devices = device, append(st.devices, device)
		}
		if err := os.MkdirAll(v.Dir, 0o700); err != nil {
			return nil, err
		}
		volumes = append(volumes, v)
	}
	opts := db.Options{
		Create:      true,
		FS:          volumes[0].FS,
		Budget:      st.budget,
		Limiter:     ratelimit.Config{Mode: c.mode},
		Compression: c.compression,
		MemoryBytes: s.MemoryBytes(),
		NoPageCache: true, // The papers' engines had a cache of one fixed size.
	}
	if c.extraVolumes > 0 {
		opts.LogVolume, opts.DataVolumes = volumes[1], volumes[2:]
	}
	var err error
	if st.db, err = db.Open(ctx, volumes[0].Dir, opts); err != nil {
		return nil, err
	}
	st.driver.Store = sluicestore.New(st.db)
	return st, nil
}

// unmeasured does work that is no part of any figure: with no limits, if the store is on one emulated volume.
func (s *store) unmeasured(work func() error) error {
	if len(s.devices) != 1 { // SetBudget reaches only the store's own volume.
		return work()
	}
	s.devices[0].SetLimited(false)
	defer s.devices[0].SetLimited(true)
	if err := s.db.SetBudget(ratelimit.Unlimited); err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	return s.db.SetBudget(s.budget)
}

// measure runs one workload.
func (s *store) measure(ctx context.Context, w ycsb.Workload) (Phase, error) {
	before, coresBefore := s.deviceStats(), readCores()
	stop := record(s.db.Stats)
	result, err := s.driver.Run(ctx, w)
	p := Phase{Result: result, Timeline: stop(), Cores: readCores().since(coresBefore)}
	if len(s.devices) > 0 {
		p.Device = new(s.deviceStats().Sub(before))
	}
	return p, err
}

// deviceStats sums the counters of the emulated volumes.
func (s *store) deviceStats() (sum emulate.DeviceStats) {
	for _, device := range s.devices {
		d := device.Stats()
		sum.Reads += d.Reads
		sum.Writes += d.Writes
		sum.ReadBytes += d.ReadBytes
		sum.WriteBytes += d.WriteBytes
		sum.BilledOps += d.BilledOps
		sum.Throttled += d.Throttled
		sum.ThrottleWaitSeconds += d.ThrottleWaitSeconds
	}
	return sum
}

// discard closes the store and deletes its files. A nil store has none.
func (s *store) discard() error {
	if s == nil {
		return nil
	}
	return errors.Join(s.db.Close(), os.RemoveAll(s.root))
}
