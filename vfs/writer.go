package vfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
)

const (
	// requestsInFlight is how many full requests one stream keeps at the device.
	// Four cover a millisecond of latency at 1 GB/s.
	requestsInFlight = 4

	// reserveAheadBytes is the most that a Writer preallocates once it passes its hint.
	// A smaller file only doubles, so that a guess does not take the last space from others.
	reserveAheadBytes = 8 << 20
)

var errWriterEnded = errors.New("write after Finish or Abort")

// Writer fills a new file from its start, in full requests that overlap with each
// other and with the caller's work. It holds five buffers of MaxRequestBytes, or
// fewer that are larger. After an error every call fails. It is not safe for concurrent use.
type Writer struct {
	ctx    context.Context
	cancel context.CancelFunc
	file   File

	bufferBytes int
	sizeHint    int64
	reserved    int64 // the most that Allocate was asked for
	sent        int64 // bytes handed to the file
	filling     *Buffer
	offset      int64

	inFlight int
	results  chan error
	err      error
}

// NewWriter returns a Writer to f, which must end with Finish or Abort. sizeHint
// is the expected length, or 0; it may be wrong in either direction.
func NewWriter(ctx context.Context, f File, sizeHint int64) *Writer {
	ctx, cancel := context.WithCancel(ctx)
	return &Writer{ctx: ctx, cancel: cancel, file: f, bufferBytes: max(requestBytes(f), MaxRequestBytes), sizeHint: sizeHint, results: make(chan error, requestsInFlight)}
}

// Offset returns the number of bytes accepted so far.
func (w *Writer) Offset() int64 { return w.offset }

// Write copies p. Its error may be that of an earlier request.
func (w *Writer) Write(p []byte) (int, error) {
	n := 0
	for w.err == nil && n < len(p) {
		if w.filling == nil {
			w.filling = NewBuffer(w.bufferBytes)
		}
		copied := copy(w.filling.Bytes[w.offset-w.sent:], p[n:])
		n += copied
		w.offset += int64(copied)
		if w.offset-w.sent == int64(w.bufferBytes) {
			w.reserve()
			w.send()
		}
	}
	return n, w.err
}

// Finish writes the rest, waits, and leaves the file exactly Offset bytes long.
// It neither syncs nor closes the file.
func (w *Writer) Finish() error {
	defer w.Abort()
	if tail := int(w.offset - w.sent); w.err == nil && tail > 0 {
		w.filling.Bytes = w.filling.Bytes[:AlignUp(tail, SectorBytes)]
		clear(w.filling.Bytes[tail:])
		w.send()
	}
	w.drainTo(0)
	if w.err == nil && max(w.sent, w.reserved) > w.offset {
		w.err = w.file.Truncate(w.ctx, w.offset)
	}
	return w.err
}

// Abort abandons the requests in flight and drops the buffers. It does not wait
// for the device, and is harmless after Finish.
func (w *Writer) Abort() {
	if w.err == nil {
		w.err = errWriterEnded
	}
	w.cancel()
	w.drainTo(0)
	w.filling.Release()
	w.filling = nil
}

// reserve keeps the file's end ahead of the writes, because file systems run
// writes that extend a file one at a time.
func (w *Writer) reserve() {
	if w.offset <= w.reserved {
		return
	}
	w.reserved = AlignUp(w.sizeHint, SectorBytes)
	if w.reserved < w.offset {
		w.reserved = w.offset + min(w.offset, reserveAheadBytes)
	}
	w.err = w.file.Allocate(w.ctx, w.reserved)
	if !errors.Is(w.err, ErrNoSpace) {
		return
	}
	// What is really written may fit although the guess does not. But a failed
	// allocation can keep all the space it found, which others may need.
	w.err = w.file.Truncate(w.ctx, w.sent)
}

func (w *Writer) send() {
	maxInFlight := max(requestsInFlight*MaxRequestBytes/w.bufferBytes, 2)
	w.drainTo(maxInFlight - 1)
	if w.err != nil {
		return
	}
	b, off := w.filling, w.sent
	w.filling = nil
	w.sent += int64(len(b.Bytes))
	w.inFlight++
	go func() {
		err := w.file.WriteAt(w.ctx, b.Bytes, off)
		releaseUnlessAbandoned(w.ctx, b)
		w.results <- err
	}()
}

func (w *Writer) drainTo(inFlight int) {
	for ; w.inFlight > inFlight; w.inFlight-- {
		if err := <-w.results; w.err == nil {
			w.err = err
		}
	}
}

// TempExt ends the name of the file that WriteFile is writing.
const TempExt = ".tmp"

// WriteFile replaces path with data, atomically and durably, by way of
// path+TempExt. After an error path holds either its old contents or the new,
// and the temporary file may remain until the next call.
func WriteFile(ctx context.Context, fsys FS, path string, data []byte) error {
	if len(data) > MaxWholeFileBytes {
		return fmt.Errorf("%s would have %d bytes, and at most %d can be read back", path, len(data), MaxWholeFileBytes)
	}
	temp := path + TempExt
	f, err := fsys.Create(ctx, temp, SyncLater)
	if errors.Is(err, fs.ErrExist) {
		if err = fsys.Remove(ctx, temp); err == nil {
			f, err = fsys.Create(ctx, temp, SyncLater)
		}
	}
	if err != nil {
		return err
	}
	w := NewWriter(ctx, f, int64(len(data)))
	_, _ = w.Write(data) // Finish repeats the error
	if err = w.Finish(); err == nil {
		err = f.Sync(ctx)
	}
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	if err := fsys.Rename(ctx, temp, path); err != nil {
		return err
	}
	return fsys.SyncDir(ctx, filepath.Dir(path))
}
