package engine

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/unix"
)

// directFS makes Pebble, which has no such option, read its tables with direct
// I/O. Otherwise the page cache would give it all of the machine's memory. Reads
// must be aligned, so it goes beneath a readAheadFS.
type directFS struct{ vfs.FS }

func isTable(name string) bool {
	ext := filepath.Ext(name)
	return ext == ".sst" || ext == ".blob"
}

func (fs directFS) Open(name string, _ ...vfs.OpenOption) (vfs.File, error) {
	file, err := fs.FS.Open(name)
	if err != nil || !isTable(name) {
		return file, err
	}
	direct, err := os.OpenFile(name, os.O_RDONLY|unix.O_DIRECT, 0)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return directFile{file, direct}, nil
}

type directFile struct {
	vfs.File // for all but reading
	direct   *os.File
}

// ReadAt is not os.File's, which after a short read would go on at an unaligned offset.
func (f directFile) ReadAt(p []byte, offset int64) (int, error) {
	for {
		switch n, err := unix.Pread(int(f.direct.Fd()), p, offset); {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return 0, &os.PathError{Op: "read", Path: f.direct.Name(), Err: err}
		case n < len(p):
			return n, io.EOF
		default:
			return n, nil
		}
	}
}

func (f directFile) Close() error { return errors.Join(f.direct.Close(), f.File.Close()) }
