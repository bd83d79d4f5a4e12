package calls

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// This file is what a user of Pebble writes to ingest, back up and restore.

const (
	// ingestTableBytes, before compression, gives tables about as large as Pebble's own.
	ingestTableBytes = 64 << 20
	// copyBytes is a request that any volume takes at its full bandwidth.
	copyBytes = 1 << 20
	lastLevel = 6
)

// createFile returns a file that reaches the device while it is being written, as Pebble's own do.
func createFile(fs vfs.FS, path string) (vfs.File, error) {
	f, err := fs.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, err
	}
	return vfs.NewSyncingFile(f, vfs.SyncingFileOptions{BytesPerSync: copyBytes}), nil
}

func (s *pebbleStore) ingest(sorted source) error {
	var (
		paths []string
		table *sstable.Writer
		size  int
	)
	finish := func() (err error) {
		if table != nil {
			err = table.Close()
		}
		table, size = nil, 0
		return err
	}
	err := sorted(func(key, value []byte) error {
		if table == nil {
			path := fmt.Sprintf("%s-%d.sst", s.dir, len(paths))
			f, err := createFile(s.opts.FS, path)
			if err != nil {
				return err
			}
			paths = append(paths, path)
			table = sstable.NewWriter(objstorageprovider.NewFileWritable(f), s.opts.MakeWriterOptions(lastLevel, s.db.TableFormat()))
		}
		size += len(key) + len(value)
		if err := table.Set(key, value); err != nil || size < ingestTableBytes {
			return err
		}
		return finish()
	})
	if err := errors.Join(err, finish()); err != nil {
		return err
	}
	return s.db.Ingest(s.ctx, paths)
}

func (s *pebbleStore) backup(dir string) error {
	links := dir + "-checkpoint"
	if err := s.checkpoint(links); err != nil {
		return err
	}
	return errors.Join(copyDir(s.opts.FS, links, dir), os.RemoveAll(links))
}

// copyDir makes a durable copy of a store's files. Reading through fs keeps tables out of the page cache.
func copyDir(fs vfs.FS, from, to string) error {
	names, err := fs.List(from)
	if err != nil {
		return err
	}
	if err := fs.MkdirAll(to, 0o755); err != nil {
		return err
	}
	buffer := make([]byte, copyBytes)
	for _, name := range names {
		if err := copyFile(fs, filepath.Join(from, name), filepath.Join(to, name), buffer); err != nil {
			return err
		}
	}
	dir, err := fs.OpenDir(to)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func copyFile(fs vfs.FS, from, to string, buffer []byte) (err error) {
	in, err := fs.Open(from)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, in.Close()) }()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	out, err := createFile(fs, to)
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(out, io.NewSectionReader(in, 0, info.Size()), buffer)
	return errors.Join(err, out.Sync(), out.Close())
}
