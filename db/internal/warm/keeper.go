package warm

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/db/internal/volume"
	"github.com/sluice/sluice/internal/alarm"
	"github.com/sluice/sluice/ratelimit"
)

// loadDelay spares a store that is open only for a call or two the cost of loading.
const loadDelay = 20 * time.Millisecond

// unknown is a file size that has not been found out.
const unknown = -1

// Keeper loads a store's file once, and then keeps it fresh. No failure of its
// own reaches the user, since none costs anything but speed.
type Keeper struct {
	tree  *tree.Tree
	home  *volume.Volume
	reads func() int64 // counts the users' reads
	log   *slog.Logger

	room      atomic.Int64
	discarded atomic.Bool
	review    alarm.Bell
	cancel    context.CancelFunc
	stopped   chan struct{}

	// These belong to the goroutine, and after it to Save.
	fileBytes int64
	loading   bool
	last      lastSave
}

// Start begins to load the file, as background I/O. Nothing is written unless Review or Save is called.
func Start(t *tree.Tree, reads func() int64, log *slog.Logger) *Keeper {
	k := &Keeper{
		tree: t, home: t.Volumes.Home, reads: reads, log: log,
		review: alarm.NewBell(), stopped: make(chan struct{}),
		fileBytes: unknown, last: lastSave{at: time.Now()},
	}
	var ctx context.Context
	ctx, k.cancel = context.WithCancel(ratelimit.WithClass(context.Background(), ratelimit.Compaction))
	go k.run(ctx)
	return k
}

// Review has the file saved if that is due, and removed if it is in the way. It does not
// wait. It is called every so often while the store is in use, with the room for new values.
func (k *Keeper) Review(roomBytes int64) {
	k.room.Store(roomBytes)
	k.review.Ring()
}

// Discard has the file removed at the next Review or Save, with any deleted values that it holds.
func (k *Keeper) Discard() { k.discarded.Store(true) }

// Stop abandons the load or save that is under way, and starts no more.
func (k *Keeper) Stop() {
	k.cancel()
	<-k.stopped
}

// Save brings the file up to date, after Stop and the store's last flush. It gives up
// after a few seconds, and what it has written by then is still of use.
func (k *Keeper) Save(ctx context.Context, roomBytes int64) {
	ctx, cancel := context.WithTimeout(ratelimit.WithClass(ctx, ratelimit.Compaction), closePatience)
	defer cancel()
	k.room.Store(roomBytes)
	k.removeIfUnwanted(ctx)
	if !k.loading && k.outdated() { // a cache that is half loaded holds less than the file does
		k.save(ctx)
	}
}

func (k *Keeper) run(ctx context.Context) {
	defer close(k.stopped)
	k.load(ctx)
	var due <-chan time.Time // not nil while a save is waiting for its time
	for {
		select {
		case <-k.review:
		case <-due:
		case <-ctx.Done():
			return
		}
		due = nil
		k.removeIfUnwanted(ctx)
		if ctx.Err() != nil || !k.outdated() {
			continue
		}
		if wait := time.Until(k.nextSave()); wait > 0 {
			due = time.After(wait)
		} else {
			k.save(ctx)
		}
	}
}

func (k *Keeper) load(ctx context.Context) {
	file, err := k.home.FS.Open(ctx, k.home.WarmPath())
	if err != nil {
		if errors.Is(err, fs.ErrNotExist) {
			k.fileBytes = 0
		}
		return
	}
	defer func() { _ = file.Close() }() // it was only read
	size, err := file.Size(ctx)
	if err != nil {
		return
	}
	k.fileBytes, k.loading = size, true
	if alarm.Sleep(ctx, loadDelay) != nil {
		return
	}
	// The memory may be less than it was, and the hottest items come first.
	in := &fileReader{ctx: ctx, file: file, end: min(size, k.maxBytesByMemory())}
	defer in.release()
	l := &loader{tree: k.tree}
	err = l.load(ctx, in)
	k.loading = ctx.Err() != nil || k.tree.Closed()
	k.last.items, k.last.tables = l.items, slices.Sorted(slices.Values(l.header.tables))
	k.log.Debug("warmed the cache", "dir", k.home.Dir, "items", l.items, "stopped_by", err)
}

func (k *Keeper) save(ctx context.Context) {
	v, err := k.tree.Tables()
	if err != nil {
		return
	}
	defer k.tree.Drop(v)
	s, maxBytes := newSaver(k.tree, v), k.maxBytes(v)
	previous := k.last
	k.last = lastSave{reads: k.reads(), misses: k.misses(), tables: slices.Sorted(slices.Values(s.header.tables))}
	k.remove(ctx)
	k.fileBytes, err = writeFile(ctx, k.home.FS, k.home.WarmPath(), s.frames(ctx, maxBytes, k.minItems(), &k.last.items))
	if err == nil && k.fileBytes > 0 {
		err = k.home.FS.SyncDir(ctx, k.home.Dir)
	}
	switch {
	case ctx.Err() != nil: // Close has cut it short, and may save again
		k.fileBytes, k.last = unknown, lastSave{reads: previous.reads}
	case err != nil:
		k.log.Debug("could not save the cache", "dir", k.home.Dir, "error", err)
		k.fileBytes = unknown
		k.remove(ctx)
	}
	k.last.at = time.Now()
}

func (k *Keeper) removeIfUnwanted(ctx context.Context) {
	if !k.discarded.Swap(false) && !k.inTheWay() {
		return
	}
	k.remove(ctx)
	k.loading, k.last.tables = false, nil
	if ctx.Err() != nil {
		k.discarded.Store(true) // for Save
	}
}

func (k *Keeper) remove(ctx context.Context) {
	if k.fileBytes == 0 {
		return
	}
	if err := k.home.FS.Remove(ctx, k.home.WarmPath()); err == nil || errors.Is(err, fs.ErrNotExist) {
		k.fileBytes = 0
	}
}
