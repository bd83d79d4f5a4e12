package migrate

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/wal"
)

var onlyInTheLog = map[string]string{"key": "only in the log"}

func makePebbleWith(t *testing.T, configure func(*pebble.Options)) string {
	dir, opts := newPath(t), pebbleOptions(false)
	configure(opts)
	d, err := pebble.Open(dir, opts)
	must(t, err)
	must(t, d.Set([]byte("key"), []byte(onlyInTheLog["key"]), pebble.Sync))
	must(t, d.Close())
	return dir
}

func wantLogCopied(t *testing.T, src string, walDirs ...string) {
	t.Helper()
	dst, opts := newPath(t), small
	opts.PebbleWALDirs = walDirs
	_, err := FromPebble(t.Context(), src, dst, opts)
	must(t, err)
	if got := sluiceContents(t, dst); !maps.Equal(got, onlyInTheLog) {
		t.Errorf("the copy holds %q", got)
	}
}

func TestPebbleWithItsLogElsewhere(t *testing.T) {
	walDir := newPath(t)
	src := makePebbleWith(t, func(opts *pebble.Options) { opts.WALDir = walDir })
	wantRefusal(t, FromPebble, src, newPath(t), "--wal-dir")
	wantRefusal(t, FromPebble, src, newPath(t), walDir)
	wantLogCopied(t, src, walDir)

	moved := newPath(t)
	must(t, os.Rename(walDir, moved))
	wantLogCopied(t, src, moved)

	must(t, os.Mkdir(walDir, 0o700)) // as if its volume were not mounted
	if _, err := FromPebble(t.Context(), src, newPath(t), Options{PebbleWALDirs: []string{walDir}}); err == nil || !strings.Contains(err.Error(), "no log") {
		t.Errorf("with an empty log directory: %v", err)
	}
}

func TestPebbleWithItsLogInASubdirectory(t *testing.T) {
	wantLogCopied(t, makePebbleWith(t, func(opts *pebble.Options) { opts.WALDir = pebble.MakeStoreRelativePath(vfs.Default, "wal") }))
}

func TestPebbleWithASecondLogDirectory(t *testing.T) {
	second := t.TempDir()
	src := makePebbleWith(t, func(opts *pebble.Options) {
		opts.WALFailover = &pebble.WALFailoverOptions{Secondary: wal.Dir{FS: vfs.Default, Dirname: second}}
	})
	wantRefusal(t, FromPebble, src, newPath(t), "--wal-dir")
	wantLogCopied(t, src, second)
}

func TestOldPebbleFormatIsRefusedWithItsUpgrade(t *testing.T) {
	// Pebble tells a store's format by these names alone.
	for _, marker := range []string{"CURRENT", "marker.format-version.000001.012"} {
		src := t.TempDir()
		must(t, os.WriteFile(filepath.Join(src, marker), nil, 0o600))
		wantRefusal(t, FromPebble, src, newPath(t), "db upgrade")
	}
}

func TestPebbleWithItsOwnMergerOrOrderIsRefused(t *testing.T) {
	merger, comparer := *pebble.DefaultMerger, *pebble.DefaultComparer
	merger.Name, comparer.Name = "own.merger", "own.order"
	wantRefusal(t, FromPebble, makePebbleWith(t, func(opts *pebble.Options) { opts.Merger = &merger }), newPath(t), merger.Name)
	wantRefusal(t, FromPebble, makePebbleWith(t, func(opts *pebble.Options) { opts.Comparer = &comparer }), newPath(t), comparer.Name)
}
