package local

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/alarm"
	"github.com/sluice/sluice/internal/arena"
	"github.com/sluice/sluice/internal/memplan"
	"github.com/sluice/sluice/vfs"
)

// patience is how long opening and closing wait for the disk.
const patience = 500 * time.Millisecond

// Config says where a cache is.
type Config struct {
	FS     vfs.FS
	Dir    string
	Bytes  int64        // 0 is most of the free space
	Memory *arena.Arena // is charged for the index
	Log    *slog.Logger
}

// Cache is safe for concurrent use. No call fails: trouble with the disk gives misses.
type Cache struct {
	config Config

	mu    sync.RWMutex
	index *index
	file  handles

	reads, writes backoff
	misses        atomic.Int64

	queue  chan page
	behind atomic.Bool // the queue has overflowed, and has not been empty since
	wake   alarm.Bell

	opened, closing, closed chan struct{}
	abandon                 context.CancelFunc
}

// page is on its way to the disk.
type page struct {
	pageID
	data    *vfs.Buffer
	replace bool // it may take another's slot
}

// Start opens or makes a cache, in the background.
func Start(config Config) *Cache {
	c := &Cache{
		config: config,
		index:  newIndex(map[uint64]int{}, 0),
		queue:  make(chan page, max(memplan.LocalQueue.Of(config.Memory.Limit())/PageBytes, 1)),
		wake:   alarm.NewBell(),
		opened: make(chan struct{}), closing: make(chan struct{}), closed: make(chan struct{}),
	}
	var ctx context.Context
	ctx, c.abandon = context.WithCancel(context.Background())
	go (&writer{Cache: c}).run(ctx)
	return c
}

// AwaitOpen waits a moment for the index to be read, so that a store's first reads can hit.
func (c *Cache) AwaitOpen(ctx context.Context) { await(ctx, c.opened) }

// Close saves the index, unless that takes more than a moment. Every Client must be closed.
func (c *Cache) Close() {
	close(c.closing)
	await(context.Background(), c.closed)
	c.abandon()
	await(context.Background(), c.closed)
}

func await(ctx context.Context, done <-chan struct{}) {
	select {
	case <-done:
	case <-ctx.Done():
	case <-time.After(patience):
	}
}

// accepts reports whether the disk takes pages now, and whether it has room for one.
func (c *Cache) accepts() (writable, room bool) {
	if c.writes.waiting() || c.reads.waiting() {
		return false, false
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.file.File == nil {
		c.wake.Ring() // to try again
		return false, false
	}
	return c.index.capacity > 0, c.index.hasRoom()
}

func (c *Cache) has(id pageID) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	_, ok := c.index.find(id)
	return ok
}

// queuePatience lets a burst of pages through a short queue. A disk that needs longer for
// a page is slower than a volume, and must not set the pace of a flush.
const queuePatience = 2 * time.Millisecond

// enqueue hands p to the writer, or drops it if the disk is not keeping up.
func (c *Cache) enqueue(p page) {
	select {
	case c.queue <- p:
		return
	default:
	}
	if !c.behind.Load() {
		select {
		case c.queue <- p:
			return
		case <-time.After(queuePatience):
			c.behind.Store(true)
		}
	}
	p.data.Release()
}
