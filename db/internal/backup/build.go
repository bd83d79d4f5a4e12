package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/db/internal/volume"
	"github.com/sluice/sluice/vfs"
)

const (
	tempExt = ".tmp" // as vfs.WriteFile uses
	// cleanupGrace is how long a cancelled build may spend removing its files: the volume may be hung.
	cleanupGrace = time.Second
)

// BuildStore makes a store in dir, which must be absent, empty or an unfinished build.
// fill writes the numbered files, durably. The manifest comes last, so that the store
// cannot be opened until it is whole. After an error the files are removed.
func BuildStore(ctx context.Context, fsys vfs.FS, dir string, fill func() (*manifest.Manifest, error)) (err error) {
	lock, entries, err := lockAndList(ctx, fsys, dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	if err := checkVacant(dir, entries); err != nil {
		return err
	}
	if len(entries) > 0 {
		if err := dismantle(ctx, fsys, dir); err != nil {
			return err
		}
	}
	if err := build(ctx, fsys, dir, fill); err != nil {
		cleanUp(ctx, fsys, dir)
		return err
	}
	return nil
}

// checkVacant refuses a directory that holds anything but the remains of a build.
func checkVacant(dir string, entries []vfs.Entry) error {
	unfinished := slices.ContainsFunc(entries, isMarker)
	for _, e := range entries {
		leftOver := unfinished && (isMarker(e) || partOfBuild(e))
		if !leftOver {
			return fmt.Errorf("%s is not empty (it holds %s): %w", dir, e.Name, fs.ErrExist)
		}
	}
	return nil
}

// cleanUp removes the files of a build that failed. What it cannot remove, the next build does.
func cleanUp(ctx context.Context, fsys vfs.FS, dir string) {
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), cleanupGrace)
		defer cancel()
	}
	_ = dismantle(ctx, fsys, dir)
}

func markUnfinished(ctx context.Context, fsys vfs.FS, dir string) error {
	marker, err := fsys.Create(ctx, filepath.Join(dir, volume.UnfinishedName), vfs.SyncLater)
	if err == nil {
		err = marker.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) { // a resumed build has its marker
		return err
	}
	return fsys.SyncDir(ctx, dir)
}

func build(ctx context.Context, fsys vfs.FS, dir string, fill func() (*manifest.Manifest, error)) error {
	if err := markUnfinished(ctx, fsys, dir); err != nil {
		return err
	}
	m, err := fill()
	if err != nil {
		return err
	}
	if err := fsys.SyncDir(ctx, dir); err != nil {
		return err
	}
	if err := m.Create(ctx, fsys, dir); err != nil {
		return err
	}
	_ = fsys.Remove(ctx, filepath.Join(dir, volume.UnfinishedName)) // beside a manifest it means nothing
	return nil
}

func isMarker(e vfs.Entry) bool   { return e.Name == volume.UnfinishedName }
func isManifest(e vfs.Entry) bool { return e.Name == manifest.Name }

func partOfBuild(e vfs.Entry) bool {
	_, numbered := volume.ParseName(e.Name)
	return !e.IsDir && (numbered || e.Name == manifest.Name+tempExt)
}

// dismantle undoes build in reverse, so that it too may be interrupted.
func dismantle(ctx context.Context, fsys vfs.FS, dir string) error {
	for _, unwanted := range []func(vfs.Entry) bool{isManifest, partOfBuild, isMarker} {
		if err := removeIf(ctx, fsys, dir, unwanted); err != nil {
			return err
		}
	}
	return nil
}

func removeIf(ctx context.Context, fsys vfs.FS, dir string, unwanted func(vfs.Entry) bool) error {
	entries, err := fsys.List(ctx, dir)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if unwanted(e) {
			if err := fsys.Remove(ctx, filepath.Join(dir, e.Name)); err != nil {
				return err
			}
		}
	}
	return fsys.SyncDir(ctx, dir)
}

// lockAndList makes and locks dir, and lists what anyone has put there.
func lockAndList(ctx context.Context, fsys vfs.FS, dir string) (io.Closer, []vfs.Entry, error) {
	if dir == "" {
		return nil, nil, errors.New("the directory to write is an empty string")
	}
	if err := fsys.MkdirAll(ctx, dir); err != nil {
		return nil, nil, err
	}
	lock, err := fsys.Lock(ctx, dir, false)
	if errors.Is(err, vfs.ErrLocked) {
		return nil, nil, fmt.Errorf("%s is in use (%w): %w", dir, fs.ErrExist, err)
	} else if err != nil {
		return nil, nil, err
	}
	entries, err := fsys.List(ctx, dir)
	if err != nil {
		return nil, nil, errors.Join(err, lock.Close())
	}
	return lock, slices.DeleteFunc(entries, holdsNoData), nil
}

func holdsNoData(e vfs.Entry) bool {
	switch e.Name {
	case "lost+found": // at the root of a volume
		return true
	case "LOCK": // on Windows, the directory's lock
		return true
	case "admin.sock": // left by a killed program that ran admin.Serve
		return true
	}
	return false
}
