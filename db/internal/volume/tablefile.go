package volume

import (
	"container/list"
	"context"
	"errors"
	"sync"

	"github.com/sluice/sluice/vfs"
)

// ErrClosed means that the store has been closed.
var ErrClosed = errors.New("store is closed")

// TableFile is an sstable.File that is open only while it is among the most recently read.
type TableFile struct {
	volume *Volume
	path   string
	all    *openFiles

	// Guarded by all.mu.
	file    vfs.File
	readers int
	element *list.Element
	retired bool
}

// openFiles bounds the descriptors that tables hold.
type openFiles struct {
	mu      sync.Mutex
	limit   int
	opening int
	recent  list.List     // of open *TableFile, least recently read first
	freed   chan struct{} // if not nil, closed when a descriptor may be had
	closed  bool
}

// TableFile names a table, without any I/O.
func (s *Set) TableFile(v *Volume, num uint64) *TableFile {
	return &TableFile{volume: v, path: v.Path(num, TableExt), all: &s.open}
}

// Name returns the file's path.
func (t *TableFile) Name() string { return t.path }

// ReadRange reads n bytes at offset.
func (t *TableFile) ReadRange(ctx context.Context, offset int64, n int) (*vfs.Buffer, error) {
	file, err := t.acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer t.release()
	return vfs.ReadRange(ctx, file, offset, n)
}

func (t *TableFile) acquire(ctx context.Context) (vfs.File, error) {
	o := t.all
	o.mu.Lock()
	defer o.mu.Unlock()
	for t.file == nil && !o.closed {
		var err error
		if o.makeRoom() {
			err = t.open(ctx)
		} else {
			err = o.wait(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	if o.closed {
		_ = t.shut() // it may have been opened while the set closed
		return nil, ErrClosed
	}
	t.readers++
	o.recent.MoveToBack(t.element)
	return t.file, nil
}

// open requires all.mu, and releases it for the I/O.
func (t *TableFile) open(ctx context.Context) error {
	o := t.all
	o.opening++
	o.mu.Unlock()
	file, err := t.volume.note(t.volume.FS.Open(ctx, t.path))
	o.mu.Lock()
	o.opening--
	o.signal()
	if err != nil {
		return err
	}
	if t.file != nil {
		return file.Close() // another reader was quicker
	}
	t.file, t.element = file, o.recent.PushBack(t)
	return nil
}

func (t *TableFile) release() {
	o := t.all
	o.mu.Lock()
	defer o.mu.Unlock()
	if t.readers--; t.retired || o.closed {
		_ = t.shut() // nothing was written, so nothing can be lost
	}
	o.signal()
}

// shut closes the file unless it is being read. It requires all.mu.
func (t *TableFile) shut() error {
	if t.file == nil || t.readers > 0 {
		return nil
	}
	file := t.file
	t.all.recent.Remove(t.element)
	t.file = nil
	return file.Close()
}

// Close gives up the descriptor.
func (t *TableFile) Close() {
	t.all.mu.Lock()
	defer t.all.mu.Unlock()
	t.retired = true
	_ = t.shut()
	t.all.signal()
}

// Remove closes the file and deletes it.
func (t *TableFile) Remove(ctx context.Context) error {
	t.Close()
	return t.volume.FS.Remove(ctx, t.path)
}

// makeRoom reports whether one more file may be opened. Like wait and signal, it requires mu.
func (o *openFiles) makeRoom() bool {
	for e := o.recent.Front(); e != nil && o.recent.Len()+o.opening >= o.limit; {
		t := e.Value.(*TableFile)
		e = e.Next()
		_ = t.shut()
	}
	return o.recent.Len()+o.opening < o.limit
}

func (o *openFiles) wait(ctx context.Context) error {
	if o.freed == nil {
		o.freed = make(chan struct{})
	}
	freed := o.freed
	o.mu.Unlock()
	defer o.mu.Lock()
	select {
	case <-freed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (o *openFiles) signal() {
	if o.freed != nil {
		close(o.freed)
		o.freed = nil
	}
}

func (o *openFiles) close() (err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.signal()
	for e := o.recent.Front(); e != nil; {
		t := e.Value.(*TableFile)
		e = e.Next()
		err = errors.Join(err, t.shut())
	}
	return err
}
