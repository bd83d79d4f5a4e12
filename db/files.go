package db

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/sluice/sluice/db/internal/volume"
	"github.com/sluice/sluice/vfs"
)

// FileKind says what one of a store's files is for.
type FileKind int

// The kinds of file, in the order in which Files lists them.
const (
	DataFile     = FileKind(volume.Data)     // a table, a log file, or a part of a long manifest
	UpkeepFile   = FileKind(volume.Upkeep)   // it holds no keys
	ManifestFile = FileKind(volume.Manifest) // a directory that has one is a store
)

// File is a file with one of the names that a store uses.
type File struct {
	Path  string
	Bytes int64
	Kind  FileKind
}

// Files lists what a store keeps in dir, which is its own directory or one of its
// volumes. It goes by names alone, takes no lock, and finds nothing in a directory that is absent.
func Files(ctx context.Context, dir string) ([]File, error) {
	entries, err := vfs.OS().List(ctx, dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var files []File
	for _, e := range entries {
		if kind, ours := volume.KindOf(e.Name); ours && !e.IsDir {
			files = append(files, File{filepath.Join(dir, e.Name), e.Bytes, FileKind(kind)})
		}
	}
	slices.SortStableFunc(files, func(a, b File) int { return cmp.Compare(a.Kind, b.Kind) })
	return files, err
}
