package wal

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs"
)

const (
	// Files start small, so that a store that is hardly written costs little, and grow by fileGrowth.
	firstFileBytes = 64 << 10
	fileGrowth     = 4
)

// ErrNoFile means that Append wrote nothing, for want of a file. It may be called again.
var ErrNoFile = errors.New("cannot make a log file")

// Files makes the log's files known to the store.
type Files interface {
	// FileBytes returns the size to which files should grow.
	FileBytes() int64
	// Create returns a new file, which will take so many bytes, and whose every write is durable.
	Create(ctx context.Context, bytes int64) (num uint64, f vfs.File, err error)
	// Record durably replaces the list of files that recovery will read.
	Record(ctx context.Context, files []File) error
	// Discard removes a file that was never recorded.
	Discard(num uint64)
}

// Writer appends frames. One goroutine at a time may use it.
type Writer struct {
	files   Files
	storeID uint64

	slots     []*slot
	current   *slot
	offset    int64
	preparing chan prepared // not nil while a file is being made
}

type slot struct {
	File
	file vfs.File
	last keys.Seq // the last write in it
}

type prepared struct {
	slot *slot
	err  error
}

// NewWriter returns a writer that makes its first file when it needs one.
func NewWriter(files Files, storeID uint64) *Writer {
	return &Writer{files: files, storeID: storeID}
}

func (w *Writer) maxFileBytes() int64 {
	return max(w.files.FileBytes()&^(vfs.SectorBytes-1), firstFileBytes)
}

// Append durably writes the batches first to last, given in pieces, and returns
// the bytes that took. Tables hold every write up to flushed. After any error but
// ErrNoFile the frame may or may not be there, and the writer must not be used again.
func (w *Writer) Append(ctx context.Context, first, last keys.Seq, pieces [][]byte, flushed keys.Seq) (int64, error) {
	var size int64
	for _, p := range pieces {
		size += int64(len(p))
	}
	size = frameBytes(size)
	if w.current == nil || w.offset+size > w.current.Bytes {
		next, err := w.nextSlot(ctx, firstFrame+size, flushed)
		if err != nil {
			return 0, fmt.Errorf("%w: %w", ErrNoFile, err)
		}
		w.current, w.offset = next, firstFrame
	}
	buf := vfs.NewBuffer(int(size))
	encodeFrame(buf.Bytes, first, last, pieces, salt(w.storeID, w.current.Num, w.offset))
	if err := w.current.file.WriteAt(ctx, buf.Bytes, w.offset); err != nil {
		return 0, err
	}
	buf.Release()
	w.current.last = last
	w.offset += size
	if w.preparing == nil && w.runningOut(flushed) {
		w.prepare(ctx, firstFrame+size)
	}
	return size, nil
}

// runningOut reports whether the next file should be begun now, to be ready in time.
func (w *Writer) runningOut(flushed keys.Seq) bool {
	room, largest := w.current.Bytes-w.offset, int64(0)
	for _, s := range w.slots {
		largest = max(largest, s.Bytes)
		if w.reusable(s, flushed) {
			room += s.Bytes
		}
	}
	return 4*room < 3*min(largest, w.maxFileBytes())
}

func (w *Writer) reusable(s *slot, flushed keys.Seq) bool { return s != w.current && s.last <= flushed }

// freeSlot returns the largest file that may be reused, if it has size bytes.
func (w *Writer) freeSlot(size int64, flushed keys.Seq) (best *slot) {
	for _, s := range w.slots {
		if w.reusable(s, flushed) && s.Bytes >= size && (best == nil || s.Bytes > best.Bytes) {
			best = s
		}
	}
	return best
}

func (w *Writer) nextSlot(ctx context.Context, size int64, flushed keys.Seq) (*slot, error) {
	for {
		if len(w.preparing) > 0 {
			_ = w.collect() // a file made ahead of need may fail: it is made again when needed
		}
		if s := w.freeSlot(size, flushed); s != nil {
			return s, nil
		}
		if w.preparing == nil {
			w.prepare(ctx, size)
		}
		if err := w.collect(); err != nil {
			return nil, err
		}
	}
}

// collect waits for the file that is being made.
func (w *Writer) collect() error {
	p := <-w.preparing
	w.preparing = nil
	if p.err == nil {
		w.slots = append(w.slots, p.slot)
	}
	return p.err
}

// prepare starts to make a file of at least minBytes.
func (w *Writer) prepare(ctx context.Context, minBytes int64) {
	var files []File
	size := int64(firstFileBytes)
	for _, s := range w.slots {
		files, size = append(files, s.File), max(size, s.Bytes*fileGrowth)
	}
	for size = min(size, w.maxFileBytes()); size < minBytes; {
		size *= 2 // not just enough, or a value that keeps growing would need a file for each write
	}
	done := make(chan prepared, 1)
	w.preparing = done
	go func() {
		s, err := w.makeSlot(ratelimit.WithClass(ctx, ratelimit.Flush), size, files)
		done <- prepared{s, err}
	}()
}

func (w *Writer) makeSlot(ctx context.Context, size int64, others []File) (*slot, error) {
	num, file, err := w.files.Create(ctx, size)
	if err != nil {
		return nil, err
	}
	s := &slot{File: File{num, size}, file: file}
	if err = format(ctx, file, size, salt(w.storeID, num, 0)); err != nil {
		err = errors.Join(err, file.Close())
		w.files.Discard(num)
		return nil, err
	}
	if err := w.files.Record(ctx, append(slices.Clip(others), s.File)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return s, nil
}

// format writes the label, and then zeros.
func format(ctx context.Context, file vfs.File, size int64, salt uint64) error {
	chunk := make([]byte, firstFileBytes)
	encodeFrame(chunk[:firstFrame], 1, 0, nil, salt)
	out := vfs.NewWriter(ctx, file, size)
	for out.Offset() < size {
		if _, err := out.Write(chunk[:min(int64(len(chunk)), size-out.Offset())]); err != nil {
			out.Abort()
			return err
		}
		clear(chunk[:headerBytes])
	}
	if err := out.Finish(); err != nil {
		return err
	}
	return file.Sync(ctx)
}

// Close closes the files, and leaves them in place.
func (w *Writer) Close() (err error) {
	if w.preparing != nil {
		_ = w.collect() // nothing needs the file now
	}
	for _, s := range w.slots {
		err = errors.Join(err, s.file.Close())
	}
	w.slots, w.current = nil, nil
	return err
}
