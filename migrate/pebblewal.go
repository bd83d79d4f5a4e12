package migrate

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/wal"
)

// pebbleStorePath starts a path in Pebble's options that is relative to the store.
const pebbleStorePath = "{store_path}"

// pebbleWALDirs returns the directories, other than dir itself, that hold the store's logs.
// The user must name those outside dir. The recorded paths cannot be trusted,
// since in a copy of a store they lead to the logs of the original.
func pebbleWALDirs(dir string, named []string) ([]string, error) {
	recorded, err := recordedWALDirs(dir)
	if err != nil || len(recorded) == 0 {
		return nil, err
	}
	var inside, outside []string
	for _, path := range recorded {
		if rest, ok := strings.CutPrefix(path, pebbleStorePath); ok {
			inside = append(inside, filepath.Join(dir, rest))
		} else if !sameDir(path, dir) {
			outside = append(outside, path)
		}
	}
	if len(named) < len(outside) {
		return nil, fmt.Errorf("the store kept its latest writes in %s; give --wal-dir for each such directory, where it is now",
			strings.Join(outside, " and "))
	}
	dirs := slices.DeleteFunc(slices.Concat(inside, named), func(path string) bool { return sameDir(path, dir) })

	searched := []wal.Dir{{FS: vfs.Default, Dirname: dir}}
	for _, path := range dirs {
		searched = append(searched, wal.Dir{FS: vfs.Default, Dirname: path})
	}
	logs, err := wal.Scan(searched...)
	if err == nil && len(logs) == 0 && len(outside) > 0 {
		err = fmt.Errorf("there is no log in %s, so the store's latest writes would be lost; it kept them in %s",
			strings.Join(named, " or "), strings.Join(outside, " and "))
	}
	return dirs, err
}

// recordedWALDirs returns the log directories that the store was last opened with.
func recordedWALDirs(dir string) (dirs []string, err error) {
	store, err := pebble.Peek(dir, vfs.Default)
	if err != nil || store.OptionsFilename == "" {
		return nil, err
	}
	options, err := os.ReadFile(store.OptionsFilename)
	for line := range strings.Lines(string(options)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		if (name == "wal_dir" || name == "secondary_dir") && value != "" {
			dirs = append(dirs, value)
		}
	}
	return dirs, err
}

func sameDir(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
