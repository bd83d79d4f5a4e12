package db_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/tests/scenario/rig"
)

func inMemory(t *testing.T, opts db.Options) *rig.Store {
	store, err := db.OpenInMemory(opts)
	s := &rig.Store{DB: store, T: t, Ctx: t.Context(), Want: map[string][]byte{}}
	s.Must(err)
	t.Cleanup(func() { s.Must(store.Close()) })
	return s
}

func TestStoreInMemoryOutgrowsItsMemtablesWithoutFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	s, other := inMemory(t, db.Options{MemoryBytes: 2 * rig.MiB}), inMemory(t, db.Options{})
	s.Fill(0, 3000, rig.KiB)
	s.Erase(rig.Key(100), rig.Key(200))
	s.Set(rig.Key(1), s.NewValue(rig.MiB))
	s.CompactAll()
	s.Verify()
	other.Verify()
	report, err := s.Check(s.Ctx)
	s.Expect(err == nil && len(report.Problems) == 0 && s.Stats().Writes.Flushes > 1, "Check = %+v, %v", report, err)
	files, err := os.ReadDir(".")
	s.Expect(len(files) == 0, "it made %v, %v", files, err)
	s.Must(s.Close())
	_, err = s.Get(s.Ctx, rig.Key(1))
	s.Is(err, db.ErrClosed)
}

func TestStoreInMemoryIsCopiedToRealDirectories(t *testing.T) {
	s, dir := inMemory(t, db.Options{}), t.TempDir()
	checkpoint, backup, restored := filepath.Join(dir, "checkpoint"), filepath.Join(dir, "backup"), filepath.Join(dir, "restored")
	s.Fill(0, 100, 100)
	_, err := s.Backup(s.Ctx, backup)
	s.Must(errors.Join(err, s.Checkpoint(s.Ctx, checkpoint), s.Close(), db.Restore(s.Ctx, backup, restored, db.Options{})))
	for _, dir := range []string{checkpoint, restored} {
		s.VerifyReader(rig.Create(t, nil, dir, db.Options{}), s.Want)
	}
}

func TestStoreInMemorySpendsNoBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := db.NewPool(ratelimit.Budget{BytesPerSec: rig.MiB, IOPS: 10}, 16*rig.MiB)
		s := inMemory(t, db.Options{Pool: pool})
		took := rig.Time(func() {
			for n := range 100 {
				s.Set(rig.Key(n), s.NewValue(rig.KiB))
			}
			s.Flush()
		})
		s.Expect(took == 0, "writing took %v of virtual time", took)
	})
}

func TestOpenInMemoryNamesOptionsThatNeedFiles(t *testing.T) {
	s := rig.Store{T: t}
	for name, opts := range map[string]db.Options{
		"ReadOnly":    {ReadOnly: true},
		"LogVolume":   {LogVolume: db.Volume{Dir: "log"}},
		"DataVolumes": {DataVolumes: []db.Volume{{Dir: "data"}}},
		"LocalCache":  {LocalCache: db.LocalCache{Dir: "cache"}},
		"MemoryBytes": {MemoryBytes: -1},
	} {
		_, err := db.OpenInMemory(opts)
		s.Expect(err != nil && strings.Contains(err.Error(), name), "with %s: %v", name, err)
	}
}
