package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"path/filepath"

	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/sstable"
	"github.com/sluice/sluice/vfs"
)

// Pieces is a catalog whose pieces are found by name, for callers that keep them elsewhere.
type Pieces struct {
	Catalog
	files  []file
	byName map[string]file
}

// Pieces indexes c, which must be complete.
func (c Catalog) Pieces() Pieces {
	p := Pieces{Catalog: c, files: filesOf(c.manifest), byName: map[string]file{}}
	for _, f := range p.files {
		p.byName[c.nameOf(f)] = f
	}
	return p
}

// All yields the name and size of each piece.
func (p Pieces) All() iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		for _, f := range p.files {
			if !yield(p.nameOf(f), f.pieceBytes()) {
				return
			}
		}
	}
}

func (p Pieces) find(name string) (file, error) {
	f, ok := p.byName[name]
	if !ok {
		return file{}, fmt.Errorf("the backup has no piece %q: %w", name, fs.ErrNotExist)
	}
	return f, nil
}

// Write writes a piece of im, which the catalog was made from, to w.
func (p Pieces) Write(ctx context.Context, im Image, name string, w io.Writer) error {
	f, err := p.find(name)
	if err != nil {
		return err
	}
	return im.writePiece(ctx, p.Catalog, f, w)
}

// Verify reads a piece from r, and reports whether it is as it was written.
func (p Pieces) Verify(name string, r io.Reader) error {
	f, err := p.find(name)
	if err != nil {
		return err
	}
	return p.readPiece(name, f, r, io.Discard)
}

// Fetch gives the named piece to use. It may call use again if that fails.
type Fetch func(name string, use func(io.Reader) error) error

// Restore builds the store in dir from the pieces that fetch supplies, up to parallel of them at once.
// Unlike BuildStore it resumes: it keeps the sound tables of an unfinished build, and removes its
// own files only if the backup is damaged or the disk is full, which trying again would not cure.
func (p Pieces) Restore(ctx context.Context, fsys vfs.FS, dir string, parallel int, fetch Fetch) (err error) {
	lock, entries, err := lockAndList(ctx, fsys, dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	if err := checkVacant(dir, entries); err != nil {
		return err
	}
	err = build(ctx, fsys, dir, func() (*manifest.Manifest, error) {
		return p.manifest.Clone(), p.fill(ctx, fsys, dir, parallel, fetch)
	})
	if errors.Is(err, wire.ErrCorrupt) || errors.Is(err, vfs.ErrNoSpace) {
		cleanUp(ctx, fsys, dir)
	}
	return err
}

func (p Pieces) fill(ctx context.Context, fsys vfs.FS, dir string, parallel int, fetch Fetch) error {
	wanted := map[string]int64{}
	for _, f := range p.files {
		wanted[f.name] = f.bytes
	}
	err := removeIf(ctx, fsys, dir, func(e vfs.Entry) bool {
		bytes, ok := wanted[e.Name]
		reusable := ok && bytes == e.Bytes
		return partOfBuild(e) && !reusable
	})
	if err != nil {
		return err
	}
	return forEach(p.files, parallel, func(f file) error {
		name, path := p.nameOf(f), filepath.Join(dir, f.name)
		if f.table != nil && verifyAndSync(ctx, fsys, path, f.table) == nil {
			return nil
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		return fetch(name, func(r io.Reader) error {
			if err := fsys.Remove(ctx, path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			return WriteFile(ctx, fsys, path, f.bytes, func(w io.Writer) error { return p.readPiece(name, f, r, w) })
		})
	})
}

// verifyAndSync succeeds if an earlier restore left the whole table at path. A table's
// checksums depend on its id, so another table of the same name does not pass.
func verifyAndSync(ctx context.Context, fsys vfs.FS, path string, t *manifest.Table) (err error) {
	f, err := fsys.Open(ctx, path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	if err := sstable.Copy(ctx, tableFile{f, path}, t.FileMeta(), io.Discard); err != nil {
		return err
	}
	return f.Sync(ctx)
}

// tableFile is an open file as an sstable.File.
type tableFile struct {
	file vfs.File
	path string
}

func (t tableFile) Name() string { return t.path }

func (t tableFile) ReadRange(ctx context.Context, offset int64, n int) (*vfs.Buffer, error) {
	return vfs.ReadRange(ctx, t.file, offset, n)
}
