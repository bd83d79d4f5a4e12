package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/db"
)

var numbered = regexp.MustCompile(`^[0-9]{6,18}-[0-9a-f]{16}\.(sst|wal)$`)

func lacksStore(dir string) bool { return isMissing(filepath.Join(dir, "MANIFEST")) }

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// useNewStore makes a store for work. If work fails and leaves the store empty,
// the store is removed, so that it cannot be taken for one that was filled.
func useNewStore(cmd *cobra.Command, dir string, opts db.Options, work func(*db.DB) error) error {
	var dirs, additions []string
	for _, v := range append([]db.Volume{{Dir: dir}, opts.LogVolume}, opts.DataVolumes...) {
		if v.Dir != "" {
			dirs, additions = append(dirs, v.Dir), append(additions, pathsToAdd(v.Dir)...)
		}
	}
	unwanted := false
	err := useStore(cmd, dir, opts, func(store *db.DB) error {
		err := work(store)
		if err != nil {
			unwanted, _ = isEmpty(context.Background(), store) // In doubt, the store stays.
		}
		return err
	})
	if unwanted && removeNumberedFiles(dirs) == nil {
		slices.Sort(additions)
		for _, path := range slices.Backward(additions) { // So a directory follows what it holds.
			_ = os.Remove(path) // It leaves a directory in which something else has appeared.
		}
	}
	return err
}

// pathsToAdd returns the directories and the unnumbered files that a new store may add for dir.
func pathsToAdd(dir string) (paths []string) {
	dir, _ = filepath.Abs(dir) // If this fails, so does Open.
	for _, name := range []string{"MANIFEST", "RESERVE", "VOLUME", "LOCK"} {
		if path := filepath.Join(dir, name); isMissing(path) {
			paths = append(paths, path)
		}
	}
	for ; isMissing(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		paths = append(paths, dir)
	}
	return paths
}

// removeNumberedFiles removes tables and logs. They are all the new store's,
// because Open makes no store where there are any.
func removeNumberedFiles(dirs []string) error {
	for _, dir := range dirs {
		entries, err := os.ReadDir(dir)
		for _, entry := range entries {
			if numbered.MatchString(entry.Name()) && err == nil {
				err = os.Remove(filepath.Join(dir, entry.Name()))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
