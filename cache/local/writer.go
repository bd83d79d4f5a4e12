package local

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/memplan"
	"github.com/sluice/sluice/vfs"
)

const (
	// defaultShare of the free space is used when no size is given. An SSD slows down when it is full.
	defaultShare = 0.8
	// saveEvery bounds the pages that a crash can cost the cache while the queue is never empty.
	saveEvery = 64
	// regrowAfter is how long the file stays as it is once its disk has been found full.
	regrowAfter = time.Minute
	// warnEvery spaces the warnings about a disk that stays in trouble.
	warnEvery = time.Hour
)

// writer is the one goroutine that changes the disk, so a hung disk holds up nothing else.
type writer struct {
	*Cache
	lock     vfs.DirLock // nil while the file is not open
	charged  int64       // to the memory budget
	unsaved  int         // pages written since the directories were
	warnedAt time.Time

	wantedSlots int       // the index's capacity while the disk has room
	foundFull   time.Time // when it last had none
}

func (w *writer) run(ctx context.Context) {
	defer close(w.closed)
	defer w.shut()
	w.note(w.open(ctx))
	close(w.opened)
	for {
		select {
		case p := <-w.queue:
			w.store(ctx, p)
		case <-w.wake:
			if w.lock == nil && !w.writes.waiting() {
				w.note(w.open(ctx))
			}
		case <-w.closing:
			w.finish(ctx)
			return
		}
		idle := len(w.queue) == 0
		if idle {
			w.behind.Store(false)
		}
		if idle || w.unsaved >= saveEvery {
			w.save(ctx)
		}
	}
}

func (w *writer) finish(ctx context.Context) {
	for len(w.queue) > 0 {
		w.store(ctx, <-w.queue)
	}
	w.save(ctx)
	if w.lock != nil {
		_ = w.file.Sync(ctx) // so that it outlasts a reboot, if it can
	}
}

// note pauses writing after a failure, and logs it.
func (w *writer) note(err error) {
	if err == nil || errors.Is(err, context.Canceled) {
		return
	}
	w.writes.failed()
	if time.Since(w.warnedAt) > warnEvery {
		w.warnedAt = time.Now()
		w.config.Log.Warn("local cache cannot be written; reads that it lacks go to the volume", "dir", w.config.Dir, "cause", err)
	}
}

func (w *writer) open(ctx context.Context) (err error) {
	fs, dir := w.config.FS, filepath.Join(w.config.Dir, dirName)
	if err := fs.MkdirAll(vfs.Pin{OwnerFile: w.config.Dir}.Context(ctx), dir); err != nil {
		return err
	}
	lock, err := fs.Lock(ctx, dir, false)
	if err != nil {
		return err
	}
	file, err := fs.Create(vfs.Pin{Lock: lock}.Context(ctx), filepath.Join(dir, fileName), vfs.Reuse)
	if err != nil {
		return errors.Join(err, lock.Close())
	}
	restored, err := w.readIndex(ctx, file, dir)
	if err != nil {
		return errors.Join(err, file.Close(), lock.Close())
	}
	w.lock, w.wantedSlots = lock, restored.capacity
	cached, _ := vfs.OpenCached(ctx, fs, filepath.Join(dir, fileName)) // it is optional
	w.install(handles{file, cached}, restored)
	return nil
}

// readIndex cuts the file down to the cache's size, and reads its directories.
func (w *writer) readIndex(ctx context.Context, file vfs.File, dir string) (*index, error) {
	size, err := file.Size(ctx)
	if err != nil {
		return nil, err
	}
	limit := w.config.Bytes
	if limit == 0 {
		free, err := w.config.FS.FreeBytes(ctx, dir)
		if err != nil {
			return nil, err
		}
		limit = int64(defaultShare * float64(free+size))
	}
	indexable := int(memplan.LocalIndex.Of(w.config.Memory.Limit()) / slotMemoryBytes)
	if slotsWithin(w.config.Bytes) > indexable {
		w.config.Log.Warn("local cache is kept smaller than asked, because its index would take too much of MemoryBytes",
			"dir", w.config.Dir, "bytes", fileBytes(indexable))
	}
	x := newIndex(nil, min(slotsWithin(limit), indexable))
	if size > fileBytes(x.capacity) {
		size = fileBytes(x.capacity)
		if err := file.Truncate(ctx, size); err != nil {
			return nil, err
		}
	}
	slots := slotsWithin(size + PageBytes - 1) // the last may hold the short end of a table
	for group := 0; x.slots < slots; group++ {
		sector, err := vfs.ReadRange(ctx, file, directoryOffset(group), directoryBytes)
		var d directory
		if err == nil {
			d = decodeDirectory(sector.Bytes, group)
			sector.Release()
		} else if ctx.Err() != nil {
			return nil, err
		}
		x.restore(&d, min(slots-x.slots, groupSlots)) // a sector that cannot be read is written afresh
	}
	return x, nil
}

func (w *writer) install(file handles, x *index) {
	w.mu.Lock()
	x.adopt(w.index.claims)
	w.file, w.index = file, x
	w.mu.Unlock()
	w.charge()
}

// charge brings the memory budget up to date with the index, which only the writer can grow.
func (w *writer) charge() {
	if bytes := w.index.memoryBytes(); bytes != w.charged {
		w.config.Memory.Reserve(bytes - w.charged)
		w.charged = bytes
	}
}

func (w *writer) shut() {
	if w.lock == nil {
		return
	}
	file := w.file
	w.install(handles{}, newIndex(nil, 0))
	_ = errors.Join(file.close(), w.lock.Close()) // nothing in it is needed
	w.lock = nil
}

func (w *writer) store(ctx context.Context, p page) {
	n, ok := w.slotFor(p)
	if !ok {
		p.data.Release()
		return
	}
	w.charge()
	err := w.file.WriteAt(ctx, p.data.Bytes, slotOffset(n))
	if ctx.Err() == nil { // or else the disk may still be using it
		p.data.Release()
	}
	w.settleSlot(n, p.pageID, err)
	w.note(err)
	if err == nil {
		w.writes.succeeded()
		w.unsaved++
	}
}

// settleSlot records how the write of a page to slot n ended.
func (w *writer) settleSlot(n int, id pageID, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	extendedFile := n > 0 && n == w.index.slots-1
	switch {
	case err == nil:
		w.index.fill(n, id)
	case extendedFile && errors.Is(err, vfs.ErrNoSpace):
		w.index.stopGrowing()
		w.foundFull = time.Now()
	default:
		w.index.giveBack(n)
	}
}

func (w *writer) slotFor(p page) (n int, ok bool) {
	if w.lock == nil || w.writes.waiting() {
		return 0, false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, present := w.index.find(p.pageID); present {
		return 0, false
	}
	if time.Since(w.foundFull) > regrowAfter {
		w.index.capacity = w.wantedSlots
	}
	return w.index.take(p.replace)
}

// save writes the directories that have changed. If the file has been removed, it starts a new one.
func (w *writer) save(ctx context.Context) {
	if w.lock == nil {
		return
	}
	w.mu.Lock()
	groups := slices.Sorted(maps.Keys(w.index.dirty))
	clear(w.index.dirty)
	w.mu.Unlock()
	w.unsaved = 0
	for _, group := range groups {
		w.note(w.saveGroup(ctx, group))
	}
	if w.lock.Verify(fileName) != nil {
		w.shut()
	}
}

func (w *writer) saveGroup(ctx context.Context, group int) error {
	w.mu.RLock()
	d := w.index.directory(group)
	w.mu.RUnlock()
	sector := vfs.NewBuffer(directoryBytes)
	d.encode(sector.Bytes, group)
	if err := w.file.WriteAt(ctx, sector.Bytes, directoryOffset(group)); err != nil {
		return err
	}
	sector.Release()
	return nil
}
