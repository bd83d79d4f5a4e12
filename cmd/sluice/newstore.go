package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/db"
)

func lacksStore(dir string) bool {
	files, err := db.Files(context.Background(), dir)
	return err == nil && !slices.ContainsFunc(files, func(f db.File) bool { return f.Kind == db.ManifestFile })
}

// useNewStore makes a store for work. If work fails and leaves the store empty,
// the store is removed, so that it cannot be taken for one that was filled.
func useNewStore(cmd *cobra.Command, dir string, opts db.Options, work func(*db.DB) error) error {
	var dirs []string
	for _, v := range slices.Concat(opts.DataVolumes, []db.Volume{opts.LogVolume, {Dir: dir}}) {
		if v.Dir != "" {
			dirs = append(dirs, v.Dir)
		}
	}
	newDirs := missingDirs(dirs)
	before, listErr := storeFiles(dirs)
	unwanted := false
	err := useStore(cmd, dir, opts, func(store *db.DB) error {
		err := work(store)
		if err != nil && listErr == nil {
			unwanted, _ = isEmpty(context.Background(), store) // In doubt, the store stays.
		}
		return err
	})
	if unwanted && removeStoreFiles(dirs, before) == nil {
		for _, path := range newDirs {
			_ = os.Remove(path) // It leaves a directory in which something else has appeared.
		}
	}
	return err
}

// missingDirs returns those of dirs and their parents that do not exist, each before its parent.
func missingDirs(dirs []string) (missing []string) {
	for _, dir := range dirs {
		dir, _ = filepath.Abs(dir) // If this fails, so does Open.
		for ; isMissing(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			missing = append(missing, dir)
		}
	}
	slices.Sort(missing)
	slices.Reverse(missing)
	return missing
}

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func storeFiles(dirs []string) (paths []string, _ error) {
	for _, dir := range dirs {
		files, err := db.Files(context.Background(), dir)
		if err != nil {
			return nil, err
		}
		for _, f := range files {
			paths = append(paths, f.Path)
		}
	}
	return paths, nil
}

func removeStoreFiles(dirs, keep []string) error {
	paths, err := storeFiles(dirs)
	if err != nil {
		return err
	}
	for _, path := range paths {
		if slices.Contains(keep, path) {
			continue
		}
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return nil
}
