package engine

import (
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"

	sluicevfs "github.com/sluice/sluice/vfs"
)

const (
	// sectorBytes is an alignment that every device accepts for direct I/O.
	sectorBytes = 4096
	// compactionReadBytes is how much a compaction reads of each input at once.
	compactionReadBytes = 1 << 20
	// maxHints is enough read-ahead windows for every client to be scanning a few tables.
	maxHints = 64
)

// readAheadFS reads Pebble's tables in whole sectors. Pebble leaves read-ahead to
// the kernel, so where there is no page cache this does it in the kernel's place.
type readAheadFS struct {
	vfs.FS

	mu    sync.Mutex
	hints []window // oldest first
}

func (fs *readAheadFS) Open(name string, opts ...vfs.OpenOption) (vfs.File, error) {
	file, err := fs.FS.Open(name)
	if err != nil || !isTable(name) {
		return file, err
	}
	return &readAheadFile{File: file, fs: fs, sequential: slices.Contains(opts, vfs.SequentialReadsOption)}, nil
}

type readAheadFile struct {
	vfs.File
	fs *readAheadFS

	sequential bool // one compaction has the file to itself, and reads it through ahead
	ahead      window
}

// A window is a part of a file held in memory.
type window struct {
	file   *readAheadFile
	offset int64
	bytes  []byte
	buffer *sluicevfs.Buffer
}

// copyTo fills p from the file's offset, if w holds all of that.
func (w window) copyTo(p []byte, offset int64) bool {
	at := offset - w.offset
	if at < 0 || at+int64(len(p)) > int64(len(w.bytes)) {
		return false
	}
	copy(p, w.bytes[at:])
	return true
}

func (w window) release() {
	if w.buffer != nil {
		w.buffer.Release()
	}
}

// read makes one request for the sectors that cover n bytes at offset, or those of them that exist.
func (f *readAheadFile) read(offset int64, n int) (window, error) {
	start := offset &^ (sectorBytes - 1)
	buffer := sluicevfs.NewBuffer(wholeSectors(int(offset-start) + n))
	got, err := f.File.ReadAt(buffer.Bytes, start)
	if err != nil && !errors.Is(err, io.EOF) {
		buffer.Release()
		return window{}, err
	}
	return window{f, start, buffer.Bytes[:got], buffer}, nil
}

func wholeSectors(bytes int) int { return (bytes + sectorBytes - 1) &^ (sectorBytes - 1) }

func (f *readAheadFile) ReadAt(p []byte, offset int64) (int, error) {
	if f.ahead.copyTo(p, offset) || f.copyFromHint(p, offset) {
		return len(p), nil
	}
	n := len(p)
	if f.sequential {
		n = max(n, compactionReadBytes)
	}
	w, err := f.read(offset, n)
	if err != nil {
		return 0, err
	}
	if f.sequential {
		f.ahead.release()
		f.ahead = w
	} else {
		defer w.release()
	}
	if !w.copyTo(p, offset) {
		return 0, io.ErrUnexpectedEOF
	}
	return len(p), nil
}

// Prefetch turns a scan's hint into one large read.
func (f *readAheadFile) Prefetch(offset, length int64) error {
	w, err := f.read(offset, int(length))
	if err != nil {
		return err
	}
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	if len(f.fs.hints) == maxHints {
		f.fs.hints[0].release()
		f.fs.hints = slices.Delete(f.fs.hints, 0, 1)
	}
	f.fs.hints = append(f.fs.hints, w)
	return nil
}

func (f *readAheadFile) copyFromHint(p []byte, offset int64) bool {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	return slices.ContainsFunc(f.fs.hints, func(w window) bool { return w.file == f && w.copyTo(p, offset) })
}

func (f *readAheadFile) Close() error {
	f.ahead.release()
	return f.File.Close()
}
