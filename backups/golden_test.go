package backups

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
)

var writeGolden = flag.Bool("golden", false, "write the golden destination, if there is none for this version of the format")

// releasedBackup is a backup directory that the first release wrote. The golden destinations
// hold its catalog and pieces, so that only a change to this package's format calls for a new one.
const releasedBackup = "../db/testdata/golden/v1/backup"

func releasedImage(t *testing.T) db.Image {
	data, err := os.ReadFile(filepath.Join(releasedBackup, "BACKUP"))
	must(t, err)
	catalog, err := db.ParseCatalog(data)
	must(t, err)
	image := captured{"/store", catalog, map[string][]byte{}}
	for _, p := range catalog.Pieces() {
		image.pieces[p.Name], err = os.ReadFile(filepath.Join(releasedBackup, p.Name))
		must(t, err)
	}
	return image
}

// restoredContents returns the keys and values of the store that restore makes.
func restoredContents(t *testing.T, restore func(dir string, opts db.Options) error) map[string]string {
	dir, opts := t.TempDir(), db.Options{Budget: ratelimit.Unlimited}
	must(t, restore(dir, opts))
	store, err := db.Open(t.Context(), dir, opts)
	must(t, err)
	defer func() { must(t, store.Close()) }()
	contents := map[string]string{}
	must(t, store.Scan(t.Context(), db.Range{}, func(key, value []byte) bool {
		contents[string(key)] = string(value)
		return true
	}))
	return contents
}

func TestGolden(t *testing.T) {
	if dir := fmt.Sprint("testdata/v", recordVersion); *writeGolden && isMissing(dir) {
		dest, err := Open(t.Context(), "file://./"+dir)
		must(t, err)
		_, err = dest.Upload(t.Context(), releasedImage(t), Options{})
		must(t, err)
	}
	want := restoredContents(t, func(dir string, opts db.Options) error { return db.Restore(t.Context(), releasedBackup, dir, opts) })

	for version := 1; version <= recordVersion; version++ {
		copied := t.TempDir()
		must(t, os.CopyFS(copied, os.DirFS(fmt.Sprint("testdata/v", version))))
		dest, err := Open(t.Context(), "file://"+copied)
		must(t, err)
		latest, err := dest.Latest(t.Context(), "/store", time.Time{})
		must(t, err)
		got := restoredContents(t, func(dir string, opts db.Options) error {
			return dest.Restore(t.Context(), latest.Name, dir, opts, Options{})
		})
		if len(got) == 0 || !maps.Equal(got, want) {
			t.Errorf("version %d restores %d keys that differ from the %d of the released backup", version, len(got), len(want))
		}
	}
}
