// Package backup copies a store: as a checkpoint, a backup directory or a stream.
package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/sluice/sluice/internal/manifest"
	"github.com/sluice/sluice/internal/tree"
	"github.com/sluice/sluice/internal/volume"
	"github.com/sluice/sluice/vfs"
)

// Image is a store at one moment, as files that do not change.
type Image struct {
	Manifest *manifest.Manifest // as if every file were on the home volume
	Files    []File
}

// File is one file of an Image.
type File struct {
	Volume    *volume.Volume
	Name      string
	Bytes     int64
	Immutable bool // a table; the other files are the log of a store that is open read-only
}

// Capture describes v, which the caller holds. withLog is for a read-only store, whose
// log may hold writes that no table does; a writable one is flushed instead.
func Capture(t *tree.Tree, v *tree.Version, withLog bool) Image {
	m := v.Manifest.Clone()
	image := Image{Manifest: m}
	for _, level := range m.Levels {
		for i, table := range level {
			image.Files = append(image.Files, File{t.Volumes.ByID(table.Volume), volume.FileName(table.Num, volume.TableExt), table.Bytes, true})
			moved := *table
			moved.Volume, level[i] = manifest.HomeVolume, &moved
		}
	}
	if !withLog {
		m.Logs = nil
	}
	for _, f := range m.Logs {
		image.Files = append(image.Files, File{t.Volumes.ByID(m.LogVolume), volume.FileName(f.Num, volume.LogExt), f.Bytes, false})
	}
	m.Volumes, m.LogVolume = nil, manifest.HomeVolume
	return image
}

// Checkpoint makes dir, which must be absent or empty, a store of its own. Tables
// are hard links where the file system allows, and copies elsewhere.
func (im Image) Checkpoint(ctx context.Context, home *volume.Volume, dir string) (err error) {
	if err := makeEmptyDir(ctx, home.FS, dir); err != nil {
		return err
	}
	var made []string
	defer func() {
		for i := 0; err != nil && i < len(made); i++ {
			_ = home.FS.Remove(context.WithoutCancel(ctx), made[i]) // err says more
		}
	}()
	for _, f := range im.Files {
		from, to := filepath.Join(f.Volume.Dir, f.Name), filepath.Join(dir, f.Name)
		made = append(made, to)
		if f.Immutable && f.Volume == home && home.FS.Link(ctx, from, to) == nil {
			continue
		}
		if err := copyFile(ctx, f, home.FS, to); err != nil {
			return err
		}
	}
	if err := home.FS.SyncDir(ctx, dir); err != nil {
		return err
	}
	made = append([]string{filepath.Join(dir, manifest.Name)}, made...)
	return im.Manifest.Save(ctx, home.FS, dir)
}

func makeEmptyDir(ctx context.Context, fsys vfs.FS, dir string) error {
	if err := fsys.MkdirAll(ctx, dir); err != nil {
		return err
	}
	entries, err := fsys.List(ctx, dir)
	for _, e := range entries {
		if e.Name != "lost+found" {
			return fmt.Errorf("%s is not empty: %w", dir, fs.ErrExist)
		}
	}
	return err
}

func copyFile(ctx context.Context, f File, fsys vfs.FS, to string) (err error) {
	src, err := f.Volume.FS.Open(ctx, filepath.Join(f.Volume.Dir, f.Name))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, src.Close()) }()
	dst, err := fsys.Create(ctx, to, vfs.SyncLater)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dst.Close()) }()
	out := vfs.NewWriter(ctx, dst, f.Bytes)
	for out.Offset() < f.Bytes {
		buf, err := vfs.ReadRange(ctx, src, out.Offset(), int(min(f.Bytes-out.Offset(), vfs.MaxRequestBytes)))
		if err == nil {
			_, err = out.Write(buf.Bytes)
			buf.Release()
		}
		if err != nil {
			out.Abort()
			return err
		}
	}
	if err := out.Finish(); err != nil {
		return err
	}
	return dst.Sync(ctx)
}
