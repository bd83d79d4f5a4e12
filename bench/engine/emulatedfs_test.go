package engine

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/sluice/sluice/vfs/emulate"
)

func TestPebblePaysForSyncedWritesAndForReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const fileBytes = 4 << 20
		volume := emulate.New(nil, emulate.Profile{BytesPerSec: 1 << 20, IOPS: 1000, Window: time.Second})
		fs := &readAheadFS{FS: emulatedFS{vfs.NewMem(), volume}}
		start := time.Now()
		f, err := fs.Create("000001.sst", vfs.WriteCategoryUnspecified)
		must(t, err)
		_, err = f.Write(make([]byte, fileBytes))
		must(t, err)
		if got := volume.Stats(); got.WriteBytes != 0 {
			t.Errorf("before the sync: %+v", got)
		}
		must(t, f.Sync())
		must(t, f.Sync())
		if got, took := volume.Stats(), time.Since(start); got.WriteBytes != fileBytes || took < 3*time.Second {
			t.Errorf("syncing four windows' bytes took %v: %+v", took, got)
		}

		f, err = fs.Open("000001.sst")
		must(t, err)
		_, err = f.ReadAt(make([]byte, 100), 5000)
		must(t, err)
		if got := volume.Stats(); got.Reads != 1 || got.ReadBytes != sectorBytes {
			t.Errorf("after a small read: %+v", got)
		}
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
