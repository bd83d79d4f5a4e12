package db_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/tests/scenario/rig"
)

// The cache's file is read through the page cache too, although it grows after it is opened.
func TestLocalCacheServesWhatThePageCacheHasLost(t *testing.T) {
	opts := withLocalCache(64 * rig.MiB)
	opts.NoPageCache, opts.LocalCache.Dir = false, t.TempDir()
	s := rig.Create(t, nil, t.TempDir(), opts)
	if !s.Stats().Volumes[0].DirectIO {
		t.Skip("this file system keeps everything in memory")
	}
	s.Fill(0, cachedCount, rig.KiB)
	s.CompactAll()
	tables, _ := filepath.Glob(filepath.Join(s.Dir, "*.sst"))
	for _, path := range tables {
		if f, err := os.Open(path); err == nil { // or else it was merged away
			s.Must(errors.Join(unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED), f.Close()))
		}
	}
	wantLocalShare(s, "with the tables evicted", 0.01, 1) // a busy machine drops pages
}
