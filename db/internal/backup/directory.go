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
	lock, entries, err := lockAndList(ctx, fsys, dir)
	if err != nil {
		return info, err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	c := im.Catalog()
	present, err := adopt(ctx, fsys, dir, entries, c.storeID)
	if err != nil {
		return info, err
	}
	if err := im.VerifyLog(ctx); err != nil {
		return info, err
	}
	needed := map[string]bool{}
	var missing []file
	for _, f := range filesOf(c.manifest) {
		name := c.nameOf(f)
		needed[name] = true
		lacking := present[name] != f.pieceBytes()
		if lacking {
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
	if err := vfs.WriteFile(ctx, fsys, filepath.Join(dir, catalogName), c.Encode()); err != nil {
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
		isCatalog := strings.TrimSuffix(e.Name, tempExt) == catalogName
		isPiece := !unclaimed && pieceName.MatchString(e.Name)
		if ours := isCatalog || isPiece; !ours || e.IsDir {
			return nil, fmt.Errorf("%s holds %s, which is no part of this store's backup: %w", dir, e.Name, fs.ErrExist)
		}
		sizes[e.Name] = e.Bytes
	}
	if unclaimed {
		return sizes, vfs.WriteFile(ctx, fsys, path, Catalog{storeID: storeID}.Encode())
	}
	return sizes, removeIf(ctx, fsys, dir, func(e vfs.Entry) bool { return strings.HasSuffix(e.Name, tempExt) && pieceName.MatchString(e.Name) })
}

func (im Image) savePiece(ctx context.Context, c Catalog, f file, fsys vfs.FS, path string) error {
	err := WriteFile(ctx, fsys, path+tempExt, f.pieceBytes(), func(w io.Writer) error { return im.writePiece(ctx, c, f, w) })
	if err != nil {
		if ctx.Err() == nil {
			_ = fsys.Remove(ctx, path+tempExt) // or else the next backup does
		}
		return err
	}
	return fsys.Rename(ctx, path+tempExt, path)
}

func loadCatalog(ctx context.Context, fsys vfs.FS, path string) (Catalog, error) {
	data, err := vfs.ReadSealed(ctx, fsys, path)
	if damage, ok := errors.AsType[*wire.Damage](err); ok {
		return Catalog{}, damaged(path, damage.Detail)
	}
	if err != nil {
		return Catalog{}, err
	}
	return decodeCatalog(path, data)
}

// Restore builds a store in dir from the backup in backupDir, which it does not change.
func Restore(ctx context.Context, fsys vfs.FS, backupDir, dir string) error {
	noBackup := fmt.Errorf("%w: %s holds no complete backup", recovery.ErrNoStore, backupDir)
	lock, err := fsys.Lock(ctx, backupDir, true)
	if errors.Is(err, fs.ErrNotExist) {
		return noBackup
	} else if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }() // nothing was written under it

	c, err := loadCatalog(ctx, fsys, filepath.Join(backupDir, catalogName))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return noBackup
	case err != nil:
		return err
	case c.manifest == nil: // the first backup into the directory did not finish
		return noBackup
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

// restore builds c's store from the files that fetch writes, up to parallel of them at once.
func (c Catalog) restore(ctx context.Context, fsys vfs.FS, dir string, parallel int, fetch func(file, io.Writer) error) error {
	return BuildStore(ctx, fsys, dir, func() (*manifest.Manifest, error) {
		return c.manifest, forEach(filesOf(c.manifest), parallel, func(f file) error {
			return WriteFile(ctx, fsys, filepath.Join(dir, f.name), f.bytes, func(w io.Writer) error { return fetch(f, w) })
		})
	})
}
