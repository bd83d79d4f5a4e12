package volume

import (
	"container/list"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/vfs"
)

// ErrClosed means that the store has been closed.
var ErrClosed = errors.New("store is closed")

// openFile is a table opened in one of two ways.
type openFile struct {
	direct vfs.File
	cached vfs.CachedFile
}

func (f *openFile) close() error {
	if f.cached != nil {
		return f.cached.Close()
	}
	return f.direct.Close()
}

// descriptor is a file that is opened when it is needed, and closed to make room for others.
type descriptor struct {
	file   atomic.Pointer[openFile] // nil while closed; changed under openFiles.mu
	peeked atomic.Bool              // since makeRoom last looked

	// Guarded by openFiles.mu.
	readers int
	element *list.Element
	retired bool
}

// peek returns the file if it is open. Nothing keeps it so.
func (d *descriptor) peek() *openFile {
	file := d.file.Load()
	if file != nil && !d.peeked.Load() {
		d.peeked.Store(true)
	}
	return file
}

// openInProcess counts the descriptors that the tables of all stores hold.
var openInProcess atomic.Int64

// openFiles bounds the descriptors that tables hold.
type openFiles struct {
	mu           sync.Mutex
	limit        int
	processLimit int // the store may go over limit while openInProcess is under this
	opening      int
	recent       list.List     // of open *descriptor, least recently used first
	freed        chan struct{} // if not nil, closed when a descriptor may be had
	closed       bool
}

// AllowMoreOpenFiles lets the store go over its limit, for as long as the tables of all stores
// hold under a quarter of the descriptors that the process may have. It is for use while opening.
func (s *Set) AllowMoreOpenFiles() { s.open.processLimit = vfs.DescriptorLimit() / 4 }

type opener func(context.Context) (*openFile, error)

// acquire returns d's file, which stays open until release.
func (o *openFiles) acquire(ctx context.Context, d *descriptor, open opener) (*openFile, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for d.file.Load() == nil && !o.closed {
		var err error
		if o.makeRoom() {
			err = o.open(ctx, d, open)
		} else {
			err = o.wait(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	if o.closed {
		_ = o.shut(d) // it may have been opened while the set closed
		return nil, ErrClosed
	}
	d.readers++
	o.recent.MoveToBack(d.element)
	return d.file.Load(), nil
}

func (o *openFiles) release(d *descriptor) {
	o.mu.Lock()
	defer o.mu.Unlock()
	d.readers--
	if d.retired || o.closed {
		_ = o.shut(d) // nothing was written, so nothing can be lost
	}
	o.signal()
}

// retire closes d once nobody is reading it.
func (o *openFiles) retire(d *descriptor) {
	o.mu.Lock()
	defer o.mu.Unlock()
	d.retired = true
	_ = o.shut(d)
	o.signal()
}

func (o *openFiles) close() (err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.signal()
	for e := o.recent.Front(); e != nil; {
		d := e.Value.(*descriptor)
		e = e.Next()
		err = errors.Join(err, o.shut(d))
	}
	return err
}

// The methods below require mu.

// open releases mu for the I/O.
func (o *openFiles) open(ctx context.Context, d *descriptor, open opener) error {
	o.opening++
	o.mu.Unlock()
	file, err := open(ctx)
	o.mu.Lock()
	o.opening--
	o.signal()
	if err != nil {
		return err
	}
	if d.file.Load() != nil {
		return file.close() // another reader was quicker
	}
	d.file.Store(file)
	openInProcess.Add(1)
	d.element = o.recent.PushBack(d)
	return nil
}

// shut closes d's file unless it is being read.
func (o *openFiles) shut(d *descriptor) error {
	if d.file.Load() == nil || d.readers > 0 {
		return nil
	}
	o.recent.Remove(d.element)
	openInProcess.Add(-1)
	return d.file.Swap(nil).close()
}

// makeRoom reports whether one more file may be opened. It closes those that have been
// peeked at only if closing the others is not enough.
func (o *openFiles) makeRoom() bool {
	full := func() bool {
		return o.recent.Len()+o.opening >= o.limit && int(openInProcess.Load())+o.opening >= o.processLimit
	}
	for _, sparePeeked := range [...]bool{true, false} {
		for e := o.recent.Front(); e != nil && full(); {
			d := e.Value.(*descriptor)
			e = e.Next()
			if peeked := d.peeked.Swap(false); !peeked || !sparePeeked {
				_ = o.shut(d)
			}
		}
	}
	return !full()
}

// wait releases mu until a descriptor may be had.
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
