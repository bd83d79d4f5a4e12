package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/db/internal/recovery"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/vfs"
)

// Backup brings the backup in dir up to date, and copies only the pieces that it lacks.
func (im Image) Backup(ctx context.Context, fsys vfs.FS, dir string) (info Info, err error) {
	lock, entries, err := claim(ctx, fsys, dir)
	if err != nil {
		return info, err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	c := im.catalog()
	present, err := adopt(ctx, fsys, dir, entries, c.storeID)
	if err != nil {
		return info, err
	}
	if err := im.verifyLog(ctx); err != nil {
		return info, err
	}
	needed := map[string]bool{}
	var missing []file
	for _, f := range filesOf(c.manifest) {
		name := c.nameOf(f)
		lacking := present[name] != f.bytes+wire.ChecksumBytes
		if needed[name] = true; lacking {
			missing = append(missing, f)
		}
		info.add(f, lacking)
	}
	err = forEach(missing, parallelFiles, func(f file) error { return im.savePiece(ctx, c, f, fsys, filepath.Join(dir, c.nameOf(f))) })
	if err != nil {
		return Info{}, err
	}
	if err := fsys.SyncDir(ctx, dir); err != nil {
		return info, err
	}
	if err := vfs.WriteFile(ctx, fsys, filepath.Join(dir, catalogName), c.encode()); err != nil {
		return info, err
	}
	return info, removeIf(ctx, fsys, dir, func(e vfs.Entry) bool { return pieceName.MatchString(e.Name) && !needed[e.Name] })
}

// adopt makes sure that dir holds this store's backup and nothing else, and returns the sizes of its files.
func adopt(ctx context.Context, fsys vfs.FS, dir string, entries []vfs.Entry, storeID uint64) (map[string]int64, error) {
	path := filepath.Join(dir, catalogName)
	old, err := loadCatalog(ctx, fsys, path)
	unclaimed := errors.Is(err, fs.ErrNotExist)
	if err != nil && !unclaimed {
		return nil, err
	}
	if !unclaimed && old.storeID != storeID {
		return nil, fmt.Errorf("%s holds the backup of another store: %w", dir, fs.ErrExist)
	}
	sizes := map[string]int64{}
	for _, e := range entries {
		ours := strings.TrimSuffix(e.Name, tempExt) == catalogName || !unclaimed && pieceName.MatchString(e.Name)
		if !ours || e.IsDir {
			return nil, fmt.Errorf("%s holds %s, which is no part of this store's backup: %w", dir, e.Name, fs.ErrExist)
		}
		sizes[e.Name] = e.Bytes
	}
	if unclaimed {
		return sizes, vfs.WriteFile(ctx, fsys, path, catalog{storeID: storeID}.encode())
	}
	return sizes, removeIf(ctx, fsys, dir, func(e vfs.Entry) bool { return strings.HasSuffix(e.Name, tempExt) && pieceName.MatchString(e.Name) })
}

func (im Image) savePiece(ctx context.Context, c catalog, f file, fsys vfs.FS, path string) error {
	err := WriteFile(ctx, fsys, path+tempExt, f.bytes+wire.ChecksumBytes, func(w io.Writer) error { return im.writePiece(ctx, c, f, w) })
	if err != nil {
		if ctx.Err() == nil {
			_ = fsys.Remove(ctx, path+tempExt) // or else the next backup does
		}
		return err
	}
	return fsys.Rename(ctx, path+tempExt, path)
}

func loadCatalog(ctx context.Context, fsys vfs.FS, path string) (catalog, error) {
	data, err := vfs.ReadFile(ctx, fsys, path)
	if err != nil {
		return catalog{}, err
	}
	return decodeCatalog(path, data)
}

// Restore builds a store in dir from the backup in backupDir, which it does not change.
func Restore(ctx context.Context, fsys vfs.FS, backupDir, dir string) error {
	var c catalog
	lock, err := fsys.Lock(ctx, backupDir, true)
	if err == nil {
		defer func() { _ = lock.Close() }() // nothing was written under it
		c, err = loadCatalog(ctx, fsys, filepath.Join(backupDir, catalogName))
	}
	if errors.Is(err, fs.ErrNotExist) || err == nil && c.manifest == nil {
		return fmt.Errorf("%w: %s holds no complete backup", recovery.ErrNoStore, backupDir)
	} else if err != nil {
		return err
	}
	return c.restore(ctx, fsys, dir, parallelFiles, func(f file, w io.Writer) error {
		path := filepath.Join(backupDir, c.nameOf(f))
		err := readFile(ctx, fsys, path, func(r io.Reader) error { return c.readPiece(path, f, r, w) })
		if errors.Is(err, fs.ErrNotExist) {
			return damaged(path, "missing")
		}
		return err
	})
}

// restore builds c's store from the files that fetch writes, so many at once.
func (c catalog) restore(ctx context.Context, fsys vfs.FS, dir string, parallel int, fetch func(file, io.Writer) error) error {
	return BuildStore(ctx, fsys, dir, func() (*manifest.Manifest, error) {
		return c.manifest, forEach(filesOf(c.manifest), parallel, func(f file) error {
			return WriteFile(ctx, fsys, filepath.Join(dir, f.name), f.bytes, func(w io.Writer) error { return fetch(f, w) })
		})
	})
}
