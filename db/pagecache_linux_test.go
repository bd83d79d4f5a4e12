package db_test

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/tests/scenario/rig"
	"github.com/sluice/sluice/vfs"
)

// No layer between a store and the machine's file system may hide the page cache.
func TestUsesTheMachinesPageCacheByDefault(t *testing.T) {
	s := rig.Create(t, nil, t.TempDir(), db.Options{Budget: ratelimit.Unlimited})
	s.Fill(0, 1000, rig.KiB)
	s.Reopen()
	tables, err := filepath.Glob(filepath.Join(s.Dir, "*.sst"))
	s.Must(err)
	f, err := vfs.OpenCached(s.Ctx, vfs.OS(), tables[0])
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip("this file system cannot tell a hit from a miss")
	}
	s.Must(errors.Join(err, f.Close()))
	s.Verify()
	reads := s.Stats().Reads
	s.Expect(reads.PageCacheHits > 10*reads.BlockMiss, "%+v", reads)
}
