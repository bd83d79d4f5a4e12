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
	lock, entries, err := claim(ctx, fsys, dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	unfinished := slices.ContainsFunc(entries, func(e vfs.Entry) bool { return e.Name == volume.UnfinishedName })
	for _, e := range entries {
		if !unfinished || e.Name != volume.UnfinishedName && !partOfBuild(e) {
			return fmt.Errorf("%s is not empty (it holds %s): %w", dir, e.Name, fs.ErrExist)
		}
	}
	if unfinished {
		if err := dismantle(ctx, fsys, dir); err != nil {
			return err
		}
	}
	if err = build(ctx, fsys, dir, fill); err != nil {
		if ctx.Err() != nil {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), cleanupGrace)
			defer cancel()
		}
		_ = dismantle(ctx, fsys, dir) // err says more, and the next build tries again
	}
	return err
}

func build(ctx context.Context, fsys vfs.FS, dir string, fill func() (*manifest.Manifest, error)) error {
	marker, err := fsys.Create(ctx, filepath.Join(dir, volume.UnfinishedName), vfs.SyncLater)
	if err != nil {
		return err
	}
	if err := errors.Join(marker.Close(), fsys.SyncDir(ctx, dir)); err != nil {
		return err
	}
	m, err := fill()
	if err != nil {
		return err
	}
	if err := fsys.SyncDir(ctx, dir); err != nil {
		return err
	}
	if err := m.Save(ctx, fsys, dir); err != nil {
		return err
	}
	_ = fsys.Remove(ctx, filepath.Join(dir, volume.UnfinishedName)) // beside a manifest it means nothing
	return nil
}

func partOfBuild(e vfs.Entry) bool {
	_, numbered := volume.ParseName(e.Name)
	return !e.IsDir && (numbered || e.Name == manifest.Name+tempExt)
}

// dismantle undoes build in reverse, so that it too may be interrupted.
func dismantle(ctx context.Context, fsys vfs.FS, dir string) error {
	for _, doomed := range []func(vfs.Entry) bool{
		func(e vfs.Entry) bool { return e.Name == manifest.Name },
		partOfBuild,
		func(e vfs.Entry) bool { return e.Name == volume.UnfinishedName },
	} {
		if err := removeIf(ctx, fsys, dir, doomed); err != nil {
			return err
		}
	}
	return nil
}

func removeIf(ctx context.Context, fsys vfs.FS, dir string, doomed func(vfs.Entry) bool) error {
	entries, err := fsys.List(ctx, dir)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if doomed(e) {
			if err := fsys.Remove(ctx, filepath.Join(dir, e.Name)); err != nil {
				return err
			}
		}
	}
	return fsys.SyncDir(ctx, dir)
}

// claim makes and locks dir, and lists what anyone has put there.
func claim(ctx context.Context, fsys vfs.FS, dir string) (io.Closer, []vfs.Entry, error) {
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
	// A volume's root has lost+found, and on Windows the lock is a file.
	return lock, slices.DeleteFunc(entries, func(e vfs.Entry) bool { return e.Name == "lost+found" || e.Name == "LOCK" }), nil
}
